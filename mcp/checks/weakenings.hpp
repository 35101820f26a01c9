#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mcp/checks/check.hpp"
#include "mcp/session/log_notifications.hpp"

namespace cordon::mcp {

/// Tells the client of each protection that does not hold: once in a log message and, because most clients
/// show no logs, once in a tool's result. A weakening is not a violation.
class Weakenings final : public Check {
 public:
  Weakenings(std::string server, LogNotifications& notifications)
      : server_(std::move(server)), notifications_(notifications) {}

  /// `text` may be untrusted. A repeat is ignored.
  void add(std::string_view text, const std::string& time);
  std::optional<std::string> check_reply(const Call& call, Reply& reply) override;

 private:
  std::string server_;
  LogNotifications& notifications_;
  std::vector<std::string> texts_;
  /// How many of `texts_` have been in a result.
  size_t delivered_ = 0;
};

}  // namespace cordon::mcp
