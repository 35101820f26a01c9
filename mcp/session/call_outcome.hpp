#pragma once

#include <string_view>

namespace cordon::mcp {

/// How a call ended.
enum class CallOutcome {
  // The server answered.
  ok,
  tool_error,
  input_required,
  task,
  other_result,
  error,
  // It did not, or its answer was not forwarded.
  failed,
  denied,
  cancelled,
  timed_out,
};

/// The spelling in the audit log.
constexpr std::string_view name_of(CallOutcome outcome) {
  switch (outcome) {
    case CallOutcome::ok:
      return "ok";
    case CallOutcome::tool_error:
      return "tool error";
    case CallOutcome::input_required:
      return "input required";
    case CallOutcome::task:
      return "task";
    case CallOutcome::other_result:
      return "other";
    case CallOutcome::error:
      return "error";
    case CallOutcome::failed:
      return "failed";
    case CallOutcome::denied:
      return "denied";
    case CallOutcome::cancelled:
      return "cancelled";
    case CallOutcome::timed_out:
      return "timed out";
  }
  return {};
}

}  // namespace cordon::mcp
