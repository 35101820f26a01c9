#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace cordon::mcp {

/// Where a session's output goes. Each function takes whole lines.
struct Transport {
  std::function<void(std::string_view)> to_client;
  std::function<void(std::string_view)> to_server;
  /// Output of the server that is not a message for the client.
  std::function<void(std::string_view)> to_stderr;
  /// Whether the server has read all that it was sent.
  std::function<bool()> has_server_read_all = [] { return false; };

  /// Ends `message` with a newline and sends it. An empty one is skipped.
  void send_to_client(const std::string& message) const {
    if (!message.empty()) to_client(message + "\n");
  }
};

}  // namespace cordon::mcp
