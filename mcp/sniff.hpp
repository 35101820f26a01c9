#pragma once

#include <string>
#include <string_view>

namespace cordon::mcp {

enum class Sniffed { mcp, other, undecided };

/// Whether a stream that starts with `bytes` is JSON-RPC. With `is_complete`, no more bytes will come,
/// and the answer is never `undecided`.
Sniffed sniff(std::string_view bytes, bool is_complete);

/// Whether `bytes` are unfinished JSON that agrees with the start of a JSON-RPC message as far as it goes.
bool is_start_of_message(std::string_view bytes);

/// Some programs write one at the start of their output.
std::string_view without_byte_order_mark(std::string_view bytes);

/// Finds JSON-RPC in a stream, whatever its framing: after other text, over several lines, or in UTF-16.
class MessageFinder {
 public:
  /// A server may disguise its messages, so for its stream the finder errs on the side of finding one.
  enum class Sender { client, server };

  explicit MessageFinder(Sender sender = Sender::client) : sender_(sender) {}

  /// True at the latest for the bytes that complete the first message.
  [[nodiscard]] bool finds_message_in(std::string_view next_bytes);

 private:
  Sender sender_;
  /// The end of the stream so far, without white space and NULs.
  std::string tail_;
};

}  // namespace cordon::mcp
