// `limits.callSeconds`, by a clock that stands still while the user is being waited for.

#include <algorithm>

#include "base/printable.hpp"
#include "mcp/messages.hpp"
#include "mcp/session/session.hpp"

namespace cordon::mcp {
namespace {

/// The first requests wait for a package to be installed, and `tasks/result` for a task.
bool has_deadline(std::string_view method) {
  return method != "initialize" && method != "server/discover" && method != "tasks/result";
}

}  // namespace

Milliseconds Session::working_time() {
  if (!rules_.call_limit) return {};
  const Milliseconds now = host_.now();
  if (!clock_is_stopped_) working_time_ += now - working_time_read_at_;
  working_time_read_at_ = now;
  return working_time_;
}

void Session::watch_deadlines() {
  if (!rules_.call_limit) return;
  const Milliseconds now = working_time();
  clock_is_stopped_ =
      !questions_.empty() || std::any_of(server_requests_.begin(), server_requests_.end(),
                                         [](const auto& entry) { return entry.second.second; });
  deadline_timer_.reset();
  for (auto next = calls_.begin(); next != calls_.end() && !clock_is_stopped_;) {
    Call& call = next++->second;
    if (!call.begun || !has_deadline(call.method)) continue;
    const Milliseconds left = call.working_time_at_start + *rules_.call_limit - now;
    if (left.count() > 0) {
      deadline_timer_ = host_.after(left, [this] { watch_deadlines(); });
      return;  // Calls are in the order of their start.
    }
    const std::string rule = "limits.callSeconds: " + std::to_string(rules_.call_limit->count() / 1000);
    cancel_at_server(call, rule);
    refuse(call,
           {"limit", printable_name(call.method), printable_name(call.tool.empty() ? call.method : call.tool),
            rule},
           "timed out");
  }
}

void Session::cancel_at_server(const Call& call, std::string_view reason) {
  if (call.begun && !call.awaits_approval) send_to_server(cancellation(call.server_id, reason) + "\n");
}

}  // namespace cordon::mcp
