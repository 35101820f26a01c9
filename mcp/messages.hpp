#pragma once

// The messages that Cordon writes. None ends in a newline. An `id`, `params` or `result` is JSON text.

#include <optional>
#include <string>
#include <string_view>

#include "mcp/record.hpp"

namespace cordon::mcp {

enum ErrorCode {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kInvalidParams = -32602,
  kInternalError = -32603
};

std::string error_reply(std::string_view id, ErrorCode code, std::string_view text);
std::string result_reply(std::string_view id, std::string_view result);
std::string request(std::string_view id, std::string_view method, std::string_view params);
std::string cancellation(std::string_view id, std::string_view reason);
std::string notification(std::string_view method, std::string_view params);
std::string violation_notification(const Record& record);

/// Whether a client at this log level wants warnings; nothing for an unknown level.
std::optional<bool> level_admits_warnings(std::string_view quoted_level);

}  // namespace cordon::mcp
