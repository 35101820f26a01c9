#pragma once

// The decisions about HTTP requests, and about which connections must be read.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cordon/inspection.hpp"

namespace cordon {

inline constexpr std::string_view kUnreadMethod = "CONNECT";

struct RequestVerdict {
  enum class Action { allow, ask, deny };

  Action action = Action::allow;
  /// Why it is not simply allowed. `rule` is null if no single rule is the cause.
  std::string reason = {};
  const RequestRule* rule = nullptr;
};

/// What the rules say of every connection to `to`, before it is made.
RequestVerdict judge_host(const Inspection& inspection, const Destination& to);
/// Past what `judge_host` has settled.
RequestVerdict judge_request(const Inspection& inspection, const HttpRequest& request);

/// Whether the host alone does not settle what may be sent to it.
bool has_request_rules(const Inspection& inspection, const Destination& to);
/// Whether a rule or a secret names it.
bool is_named_for_inspection(const Inspection& inspection, const Destination& to);
bool is_inspected(const Inspection& inspection, const Destination& to);
bool needs_inspector(const Inspection& inspection);

/// With escapes decoded and repeated slashes folded. A "%" that starts no escape becomes a NUL.
std::string decoded_path(std::string_view path);

}  // namespace cordon
