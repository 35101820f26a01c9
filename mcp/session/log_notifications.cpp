#include "mcp/session/log_notifications.hpp"

#include <utility>

#include "mcp/json_text.hpp"
#include "mcp/messages.hpp"

namespace cordon::mcp {
namespace {

constexpr size_t kMaxHeldNotifications = 16;

}  // namespace

bool LogNotifications::client_wants_warnings() const {
  if (handshake_.is_complete()) return level_admits_warnings_;
  // A stateless client (2026-07-28) may get log messages only during a request that asked for them.
  return calls_.find_if([](const Call& call) {
    return call.requester && call.requester->wants_warnings && call.request.method != Method::listen;
  }) != nullptr;
}

void LogNotifications::notify(const Record& record) {
  if (client_wants_warnings()) {
    transport_.send_to_client(violation_notification(record));
  } else if (!handshake_.is_complete() && held_.size() < kMaxHeldNotifications) {
    held_.push_back(record);
  }
}

void LogNotifications::notify_when_wanted(Record record) {
  held_until_wanted_.push_back(std::move(record));
  send_held();
}

void LogNotifications::send_held() {
  if (!held_until_wanted_.empty() && client_wants_warnings()) {
    for (const Record& record : std::exchange(held_until_wanted_, {})) notify(record);
  }
  if (!handshake_.is_complete()) return;
  for (const Record& record : std::exchange(held_, {})) notify(record);
}

bool LogNotifications::try_reply_set_level(std::string_view id, const Request& request, bool in_batch) {
  level_admits_warnings_ = request.new_level_admits_warnings.value_or(level_admits_warnings_);
  // A batch gets a single reply, so there the request is forwarded and the server's error is replaced.
  if (!handshake_.is_complete() || server_logs_ || in_batch) return false;
  transport_.send_to_client(has_applied(request) ? result_reply(id, "{}")
                                                 : error_reply(id, kInvalidParams, "Unknown log level."));
  return true;
}

bool LogNotifications::has_applied(const Request& request) const {
  return request.new_level_admits_warnings.has_value() && handshake_.is_complete();
}

std::optional<std::string> LogNotifications::check_reply(const Call& call, Reply& reply) {
  if (reply.is_error() || !call.request.is_introduction()) return std::nullopt;
  // In both protocol eras, whoever sends log messages must declare it.
  const std::string_view capabilities = member(reply.body(), "capabilities");
  const bool logs = json_type(member(capabilities, "logging")) == '{';
  if (call.request.method == Method::initialize) server_logs_ = logs;
  if (!logs)
    reply.set_body(with_member(reply.body(), "capabilities", with_member(capabilities, "logging", "{}")));
  return std::nullopt;
}

}  // namespace cordon::mcp
