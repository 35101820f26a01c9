#include "gateway/wrap/config_document.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "profiles/clients.hpp"
#include "profiles/input_limits.hpp"
#include "profiles/toml_tree.hpp"

namespace cordon {
namespace {

/// The content decides for a name such as "config.bak".
bool is_toml_file(std::string_view path, std::string_view content) {
  if (path.ends_with(".toml")) return true;
  return !contains(name_of(path), ".json") && !content.starts_with('{') && !content.starts_with('/');
}

/// Whether `path` leads to one of `Client::server_lists`, or to a part of an entry that Cordon may read.
bool concerns_servers(std::span<const JsonNode> path) {
  // The deepest is the name in an object in a list of an entry's variables.
  constexpr size_t kLevelsBelowList = 4;
  static const auto lists = [] {
    std::vector<std::vector<std::string_view>> all;
    for (const std::string_view keys : of_all_clients(&Client::server_lists)) all.push_back(split(keys, " "));
    return all;
  }();
  return std::ranges::any_of(lists, [&](const std::vector<std::string_view>& keys) {
    for (size_t i = 0; i < std::min(keys.size(), path.size()); ++i) {
      if (keys[i] != path[i].key && keys[i] != "*") return false;
    }
    return path.size() <= keys.size() + kLevelsBelowList;
  });
}

}  // namespace

ConfigDocument ConfigDocument::parse(std::string_view bytes, const std::string& path) {
  kConfigBytes.require(bytes.size(), path);
  ConfigDocument document;
  document.path = path;
  document.file = TextFile::decode(bytes, path);
  const std::string_view content = trim(document.text());
  if (content.empty()) return document;
  document.is_toml = is_toml_file(path, content);
  if (document.is_toml) {
    document.root = parse_toml(document.text(), path);
    document.code = toml_punctuation(document.text());
    return document;
  }
  document.code = document.text();
  document.root = parse_json(document.code, {.is_lenient = true, .is_wanted = concerns_servers},
                             [&](size_t offset) { return document.where(offset); });
  if (document.root.type != JsonNode::Type::object && !trim(document.code).empty())
    document.reject(document.root, "a client's config is an object, in { }");
  return document;
}

std::vector<size_t> ConfigDocument::lines_at(const std::vector<size_t>& offsets) const {
  std::vector<size_t> order(offsets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t index) { return offsets[index]; });
  const char line_end = file.line_end();
  std::vector<size_t> lines(offsets.size());
  size_t line = 1;
  size_t next_end = text().find(line_end);
  for (const size_t index : order) {
    for (; next_end < offsets[index]; next_end = text().find(line_end, next_end + 1)) ++line;
    lines[index] = line;
  }
  return lines;
}

std::string ConfigDocument::where(size_t offset) const {
  return path + ":" + std::to_string(file.line_of(offset));
}

void ConfigDocument::reject(const JsonNode& node, const std::string& reason) const {
  throw Error(where(node.begin) + ": " + reason);
}

}  // namespace cordon
