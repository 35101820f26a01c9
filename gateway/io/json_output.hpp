#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "mcp/json_text.hpp"

namespace cordon {

/// The values are JSON text. A member whose value is empty is left out.
using JsonMembers = std::initializer_list<std::pair<std::string_view, std::string>>;

inline std::string json_object(JsonMembers members) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : members) {
    if (!value.empty()) parts.push_back(mcp::quote(key) + ":" + value);
  }
  return "{" + join(parts, ",") + "}";
}

inline std::string json_array(const std::vector<std::string>& values) {
  return "[" + join(values, ",") + "]";
}

inline std::string json_strings(std::vector<std::string> texts) {
  for (std::string& text : texts) text = mcp::quote(text);
  return json_array(texts);
}

inline std::string json_unless_empty(std::string_view text) {
  return text.empty() ? "" : mcp::quote(text);
}

inline std::string json_bool(bool value) {
  return value ? "true" : "false";
}

}  // namespace cordon
