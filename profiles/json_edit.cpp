#include "profiles/json_edit.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json/writer.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

std::string indent_at(const std::string& text, size_t offset) {
  const size_t start = text.rfind('\n', offset) + 1;
  return text.substr(start, text.find_first_not_of(" \t", start) - start);
}

std::string with_last_child(const JsonDocument& document, const JsonNode& container,
                            const std::string& child) {
  std::string text = document.text();
  const std::string line_end = contains(text, "\r\n") ? "\r\n" : "\n";
  const size_t close = container.end - 1;
  if (container.children.empty()) {
    const bool is_root = &container == &document.root();
    return text.insert(container.begin + 1,
                       is_root ? line_end + "  " + child + (text[close - 1] == '\n' ? "" : line_end) : child);
  }
  const JsonNode& last = container.children.back();
  const size_t comma = document.code().find(',', last.end);
  const bool has_trailing_comma = comma < close;
  if (text.find('\n', last.end) > close) return text.insert(last.end, ", " + child);
  // A comment at the end of the last line stays with that line.
  const size_t before_close = text.find_last_not_of(" \t\r\n", close - 1);
  text.insert(before_close + 1,
              line_end + indent_at(text, last.key_begin) + child + (has_trailing_comma ? "," : ""));
  return has_trailing_comma ? text : text.insert(last.end, ",");
}

std::string nested(std::string_view key, const std::string& list) {
  const size_t dot = key.find('.');
  return json::quote(key.substr(0, dot)) + ": " +
         (dot == npos ? list : "{ " + nested(key.substr(dot + 1), list) + " }");
}

}  // namespace

std::string with_list_entry(const JsonDocument& document, std::string_view key, std::string_view value) {
  const JsonNode* node = &document.root();
  for (const std::string_view name : split(key, ".")) {
    if (node->type != JsonNode::Type::object)
      throw Error(document.where(node->begin) + ": expected an object");
    const JsonNode* child = node->find(name);
    if (child == nullptr) {
      const std::string_view missing = key.substr(static_cast<size_t>(name.data() - key.data()));
      return document.file().encode(with_last_child(
          document, *node, nested(missing, "[" + json::quote(json::require_utf8(value)) + "]")));
    }
    node = child;
  }
  if (node->type != JsonNode::Type::array) throw Error(document.where(node->begin) + ": expected a list");
  const bool listed = std::any_of(node->children.begin(), node->children.end(),
                                  [&](const JsonNode& entry) { return entry.text == value; });
  return document.file().encode(
      listed ? document.text() : with_last_child(document, *node, json::quote(json::require_utf8(value))));
}

}  // namespace cordon
