#include "mcp/checks/tool_rule_check.hpp"

#include <utility>

#include "mcp/canonical.hpp"
#include "mcp/json_text.hpp"

namespace cordon::mcp {

std::optional<Record> ToolRuleCheck::check_tool_call(const Call& call, std::string_view params) {
  if (!rules_.any()) return std::nullopt;
  const std::string& tool = call.request.tool;
  // Otherwise the server's parser could find another tool, or other arguments, than the rules and the user
  // saw.
  if (json_type(member(params, "name")) != '"' || is_ambiguous(params, "name") ||
      is_ambiguous(params, "arguments")) {
    return tool_call_violation(tool, "a call must name one tool, and give its arguments once");
  }
  if (auto rule = rules_.check_tool(tool)) return tool_call_violation(tool, std::move(*rule));
  return std::nullopt;
}

bool ToolRuleCheck::admit_tool(const std::string& name, std::string_view /*definition*/) {
  return !rules_.check_tool(name);
}

}  // namespace cordon::mcp
