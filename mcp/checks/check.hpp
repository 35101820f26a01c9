#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "mcp/record.hpp"
#include "mcp/session/call_table.hpp"
#include "mcp/session/reply.hpp"

namespace cordon::mcp {

/// One policy on the messages of a session. A check overrides the steps that concern it; the rest let
/// everything pass.
class Check {
 public:
  virtual ~Check() = default;

  virtual void on_call_begin(const Call& /*call*/) {}
  virtual void on_call_end(const Call& /*call*/) {}

  /// The violation for which a `tools/call` must not reach the server.
  [[nodiscard]] virtual std::optional<Record> check_tool_call(const Call& /*call*/,
                                                              std::string_view /*params*/) {
    return std::nullopt;
  }
  /// False leaves each tool of this name out of a `tools/list` result.
  [[nodiscard]] virtual bool admit_tool(const std::string& /*name*/, std::string_view /*definition*/) {
    return true;
  }
  /// May edit the server's reply. Returns a reason if the client must get an error in its place.
  [[nodiscard]] virtual std::optional<std::string> check_reply(const Call& /*call*/, Reply& /*reply*/) {
    return std::nullopt;
  }
  /// A replacement for a request or notification of the server, if it needs one.
  [[nodiscard]] virtual std::optional<std::string> edit_server_request(std::string_view /*method*/,
                                                                       std::string_view /*text*/) {
    return std::nullopt;
  }
};

}  // namespace cordon::mcp
