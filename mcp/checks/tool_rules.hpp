#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mcp/record.hpp"

namespace cordon::mcp {

/// The globs of `tools.allow`, `tools.deny` and `tools.ask`.
struct ToolRules {
  std::vector<std::string> allow;
  std::vector<std::string> deny;
  std::vector<std::string> ask;

  bool any() const { return !allow.empty() || !deny.empty() || !ask.empty(); }
  bool asks_for(const std::string& tool) const;
  /// The rule that denies `tool`, if one does.
  [[nodiscard]] std::optional<std::string> check_tool(const std::string& tool) const;
};

Record tool_call_violation(const std::string& tool, std::string rule);

}  // namespace cordon::mcp
