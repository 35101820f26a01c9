#include "gateway/wrap/config_document.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "profiles/toml_tree.hpp"

namespace cordon {
namespace {

/// The content decides for a name such as "config.bak".
bool is_toml_file(std::string_view path, std::string_view content) {
  if (path.ends_with(".toml")) return true;
  return !contains(name_of(path), ".json") && !content.starts_with('{') && !content.starts_with('/');
}

}  // namespace

ConfigDocument ConfigDocument::parse(std::string_view bytes, const std::string& path) {
  ConfigDocument document;
  document.path = path;
  document.file = TextFile::decode(bytes, path);
  const std::string_view content = trim(document.text());
  if (content.empty()) return document;
  const char line_end = contains(document.text(), "\n") ? '\n' : '\r';
  for (size_t at = 0; (at = document.text().find(line_end, at)) != std::string::npos;)
    document.line_starts.push_back(++at);
  document.is_toml = is_toml_file(path, content);
  if (document.is_toml) {
    document.root = parse_toml(document.text(), path);
    document.code = toml_punctuation(document.text());
    return document;
  }
  const JsonDocument json(bytes, path);
  document.root = json.root();
  document.code = json.code();
  if (document.root.type != JsonNode::Type::object)
    document.reject(document.root, "a client's config is an object, in { }");
  return document;
}

size_t ConfigDocument::line_of(size_t offset) const {
  return static_cast<size_t>(std::ranges::upper_bound(line_starts, offset) - line_starts.begin());
}

void ConfigDocument::reject(const JsonNode& node, const std::string& reason) const {
  throw Error(path + ":" + std::to_string(line_of(node.begin)) + ": " + reason);
}

}  // namespace cordon
