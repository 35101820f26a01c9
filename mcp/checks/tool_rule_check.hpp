#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "mcp/checks/check.hpp"
#include "mcp/checks/tool_rules.hpp"

namespace cordon::mcp {

/// `tools.allow` and `tools.deny`: a denied tool is in no list, and its calls are refused.
class ToolRuleCheck final : public Check {
 public:
  explicit ToolRuleCheck(const ToolRules& rules) : rules_(rules) {}

  std::optional<Record> check_tool_call(const Call& call, std::string_view params) override;
  bool admit_tool(const std::string& name, std::string_view definition) override;

 private:
  const ToolRules& rules_;
};

}  // namespace cordon::mcp
