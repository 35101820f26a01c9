#include "mcp/canonical.hpp"

#include <algorithm>
#include <vector>

#include "base/json/writer.hpp"
#include "mcp/envelope.hpp"
#include "mcp/json_text.hpp"

namespace cordon::mcp {
namespace {

/// Each level scans its text again, so this bounds the cost. Deeper values are left as they are.
constexpr size_t kMaxLevels = 32;

std::string canonical_at(std::string_view value_text, size_t level, bool indent) {
  if (const auto text = string_value(value_text)) {
    // Quoting turns lone surrogates and invalid UTF-8 into U+FFFD, which could make two strings equal.
    std::string plain = json::quote(*text);
    return string_value(plain) == text ? plain : std::string(value_text);
  }
  const char type = json_type(value_text);
  const bool is_number = type == '-' || (type >= '0' && type <= '9');
  if (is_number) return id_key(value_text).substr(1);
  if ((type != '{' && type != '[') || level == kMaxLevels) return std::string(value_text);
  std::vector<std::pair<std::string, std::string>> children;
  scan_json(value_text, [&](std::string_view key, std::string_view value) {
    children.emplace_back(key.empty() ? "" : canonical_at(key, 0, false) + (indent ? ": " : ":"),
                          canonical_at(value, level + 1, indent));
  });
  std::stable_sort(children.begin(), children.end(),
                   [](const auto& left, const auto& right) { return left.first < right.first; });
  const std::string margin = indent && !children.empty() ? "\n" + std::string(2 * level, ' ') : "";
  std::string text(1, type);
  for (const auto& [key, value] : children)
    text.append(text.size() > 1 ? "," : "")
        .append(margin)
        .append(indent ? "  " : "")
        .append(key)
        .append(value);
  return text + margin + (type == '{' ? '}' : ']');
}

}  // namespace

std::string canonical(std::string_view value_text, bool indent) {
  return canonical_at(value_text, 0, indent);
}

bool is_ambiguous(std::string_view object, std::string_view key) {
  size_t readings = 0;
  if (json_type(object) != '{') return false;
  const std::string folded = fold_key(json::quote(key));
  scan_json(object, [&](std::string_view name, std::string_view) {
    if (fold_key(name) == folded) readings += key_is(name, key) ? 1 : 2;
  });
  return readings > 1;
}

}  // namespace cordon::mcp
