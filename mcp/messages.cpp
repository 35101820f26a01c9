#include "mcp/messages.hpp"

#include <algorithm>
#include <array>

#include "base/json/writer.hpp"
#include "mcp/json_text.hpp"

namespace cordon::mcp {
namespace {

json::Value raw_json(std::string_view text) {
  return json::Value::raw(std::string(text));
}

}  // namespace

std::string error_reply(std::string_view id, ErrorCode code, std::string_view text) {
  const json::Value error =
      json::object({{"code", static_cast<int>(code)}, {"message", "[cordon] " + std::string(text)}});
  // Unlike plain JSON-RPC, MCP has no null id: an unknown one is left out.
  return json::object({{"jsonrpc", "2.0"}, {"id", raw_json(id)}, {"error", error}}).text();
}

std::string result_reply(std::string_view id, std::string_view result) {
  return json::object({{"jsonrpc", "2.0"}, {"id", raw_json(id)}, {"result", raw_json(result)}}).text();
}

std::string request(std::string_view id, std::string_view method, std::string_view params) {
  return json::object({{"jsonrpc", "2.0"},
                       {"method", method},
                       {"params", raw_json(params.empty() ? "{}" : params)},
                       {"id", raw_json(id)}})
      .text();
}

std::string notification(std::string_view method, std::string_view params) {
  return request({}, method, params);
}

std::string cancellation(std::string_view id, std::string_view reason) {
  return notification("notifications/cancelled",
                      json::object({{"requestId", raw_json(id)}, {"reason", reason}}).text());
}

std::string violation_notification(const Record& record) {
  const json::Value params = json::object(
      {{"level", "warning"}, {"logger", "cordon"}, {"data", json::Value::raw(record.to_json())}});
  return notification("notifications/message", params.text());
}

std::optional<bool> level_admits_warnings(std::string_view quoted_level) {
  constexpr std::array<std::string_view, 8> kLevels{"debug", "info",     "notice", "warning",
                                                    "error", "critical", "alert",  "emergency"};
  const auto* level = std::find(kLevels.begin(), kLevels.end(), string_value(quoted_level).value_or(""));
  if (level == kLevels.end()) return std::nullopt;
  return level <= std::find(kLevels.begin(), kLevels.end(), "warning");
}

}  // namespace cordon::mcp
