#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "mcp/checks/check.hpp"
#include "mcp/checks/pins.hpp"
#include "mcp/checks/violation_reports.hpp"

namespace cordon::mcp {

/// `tools.pin`: shows `Pins` the server's instructions, tools and tool calls, and applies its decisions.
class PinCheck final : public Check {
 public:
  /// With null `pins`, everything passes.
  PinCheck(Pins* pins, ViolationReports& reports) : pins_(pins), reports_(reports) {}

  void on_call_begin(const Call& call) override;
  std::optional<Record> check_tool_call(const Call& call, std::string_view params) override;
  bool admit_tool(const std::string& name, std::string_view definition) override;
  std::optional<std::string> check_reply(const Call& call, Reply& reply) override;

 private:
  Pins* pins_;
  ViolationReports& reports_;
};

}  // namespace cordon::mcp
