#include "profiles/json_edit.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/error.hpp"
#include "base/json/writer.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

std::string indent_at(const std::string& text, size_t offset) {
  const size_t start = text.rfind('\n', offset) + 1;
  constexpr size_t kMaxIndent = 256;  // Each new line repeats it.
  return text.substr(start, std::min(text.find_first_not_of(" \t", start) - start, kMaxIndent));
}

std::string with_first_child(const JsonDocument& document, const JsonNode& container,
                             const std::string& child) {
  std::string text = document.text();
  if (&container != &document.root()) return text.insert(container.begin + 1, child);
  const std::string line_end = contains(text, "\r\n") ? "\r\n" : "\n";
  return text.insert(container.begin + 1,
                     line_end + "  " + child + (text[container.end - 2] == '\n' ? "" : line_end));
}

/// For a container that has a child already, whose layout the new ones follow.
std::string with_more_children(const JsonDocument& document, const JsonNode& container,
                               const std::vector<std::string>& children) {
  std::string text = document.text();
  const size_t close = container.end - 1;
  const JsonNode& last = container.children.back();
  if (text.find('\n', last.end) > close) return text.insert(last.end, ", " + join(children, ", "));
  const bool has_trailing_comma = document.code().find(',', last.end) < close;
  const std::string new_line = (contains(text, "\r\n") ? "\r\n" : "\n") + indent_at(text, last.key_begin);
  // A comment at the end of the last line stays with that line.
  const size_t before_close = text.find_last_not_of(" \t\r\n", close - 1);
  text.insert(before_close + 1, new_line + join(children, "," + new_line) + (has_trailing_comma ? "," : ""));
  return has_trailing_comma ? text : text.insert(last.end, ",");
}

std::string with_children(const JsonDocument& document, const JsonNode& container,
                          const std::vector<std::string>& children) {
  if (children.empty()) return document.text();
  return container.children.empty() ? with_first_child(document, container, join(children, ", "))
                                    : with_more_children(document, container, children);
}

/// Each value that `listed` lacks, once and as JSON text.
std::vector<std::string> new_literals(const std::vector<std::string>& values,
                                      const std::vector<JsonNode>& listed, bool has_bare_numbers) {
  std::unordered_set<std::string_view> seen;
  for (const JsonNode& entry : listed) seen.insert(entry.text);
  std::vector<std::string> literals;
  for (const std::string& value : values) {
    if (seen.insert(value).second)
      literals.push_back(has_bare_numbers && parse_unsigned(value) ? value
                                                                   : json::quote(json::require_utf8(value)));
  }
  return literals;
}

std::string nested(std::string_view key, const std::string& list) {
  const size_t dot = key.find('.');
  return json::quote(key.substr(0, dot)) + ": " +
         (dot == npos ? list : "{ " + nested(key.substr(dot + 1), list) + " }");
}

/// Takes the line too, if nothing else is on it.
void erase_with_its_space(std::string& text, size_t begin, size_t end) {
  const size_t line_start = text.find_last_not_of(" \t", begin - 1) + 1;
  const size_t next = text.find_first_not_of(" \t", end);
  const bool ends_line = text[next] == '\r' || text[next] == '\n';
  if (ends_line && text[line_start - 1] == '\n') {
    text.erase(line_start, text.find('\n', next) + 1 - line_start);
  } else {
    text[line_start - 1] == ',' ? text.erase(line_start, end - line_start) : text.erase(begin, next - begin);
  }
}

}  // namespace

std::string without_list_entries(const JsonDocument& document, std::string_view key,
                                 const std::function<bool(const std::string&)>& is_unwanted) {
  const JsonNode* list = &document.root();
  for (const std::string_view name : split(key, ".")) list = list == nullptr ? nullptr : list->find(name);
  std::string text = document.text();
  if (list == nullptr || list->children.empty()) return document.file().encode(text);

  const auto comma_after = [&](const JsonNode& entry) {
    const size_t at = document.code().find_first_not_of(" \t\r\n", entry.end);
    return document.code()[at] == ',' ? at : npos;
  };
  // The entry that becomes the last loses its comma, unless the list had a trailing one.
  bool drops_comma = comma_after(list->children.back()) == npos;
  // From the end, so that the offsets stay valid.
  for (auto entry = list->children.rbegin(); entry != list->children.rend(); ++entry) {
    const JsonNode* path = entry->find("path");
    const bool goes = is_unwanted(list->type == JsonNode::Type::object ? entry->key
                                  : path == nullptr                    ? entry->text
                                                                       : path->text);
    if (const size_t comma = comma_after(*entry); comma != npos && (goes || drops_comma))
      text.erase(comma, 1);
    if (goes) erase_with_its_space(text, entry->key_begin, entry->end);
    drops_comma = drops_comma && goes;
  }
  return document.file().encode(text);
}

std::string with_list_entries(const JsonDocument& document, std::string_view key,
                              const std::vector<std::string>& values, bool has_bare_numbers) {
  const JsonNode* node = &document.root();
  for (const std::string_view name : split(key, ".")) {
    if (node->type != JsonNode::Type::object)
      throw Error(document.where(node->begin) + ": expected an object");
    const JsonNode* child = node->find(name);
    if (child == nullptr) {
      const std::string_view missing = key.substr(static_cast<size_t>(name.data() - key.data()));
      const std::string list = "[" + join(new_literals(values, {}, has_bare_numbers), ", ") + "]";
      return document.file().encode(with_children(document, *node, {nested(missing, list)}));
    }
    node = child;
  }
  if (node->type != JsonNode::Type::array) throw Error(document.where(node->begin) + ": expected a list");
  return document.file().encode(
      with_children(document, *node, new_literals(values, node->children, has_bare_numbers)));
}

}  // namespace cordon
