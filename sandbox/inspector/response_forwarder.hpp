#pragma once

#include <memory>
#include <optional>
#include <set>

#include "sandbox/inspector/compression.hpp"
#include "sandbox/inspector/exchange.hpp"
#include "sandbox/inspector/message_reader.hpp"
#include "sandbox/inspector/websocket.hpp"

namespace cordon::inspector {

/// Scrubs the answer to one request: its interim responses, the final one, and a WebSocket that follows.
class ResponseForwarder {
 public:
  ResponseForwarder(const Context& context, SentRequest request);
  ResponseForwarder(const ResponseForwarder&) = delete;
  ResponseForwarder& operator=(const ResponseForwarder&) = delete;

  /// Moves some of `input` to `output`. False if it needs more. `has_ended` says that the stream has ended
  /// cleanly. Throws an http::Failure.
  bool step(std::string_view& input, bool has_ended, std::string& output);

  /// From then on, the client cannot be told of a failure.
  bool has_sent_head() const { return state_ != State::head; }
  bool is_websocket() const { return state_ == State::websocket; }
  bool is_done() const { return state_ == State::done; }
  bool keeps_alive() const { return keeps_alive_; }

 private:
  enum class State { head, body, websocket, done };

  void expect_head();
  void forward_interim(std::string& output);
  void forward_final(std::string& output);
  void choose_decoding();
  bool forward_body(std::string_view& input, bool has_ended, std::string& output);
  std::string scrubbed(std::string text);
  void strip_fields(http::Head& section) const;
  [[noreturn]] void refuse(const std::string& rule) const;

  const Context& context_;
  SentRequest request_;
  State state_ = State::head;
  std::unique_ptr<MessageReader> reader_;
  http::Head head_;
  bool is_chunked_ = false;
  bool keeps_alive_ = false;
  std::set<const MaskedSecret*> reported_;
  Scrubber::OnFound on_found_;
  ScrubbedStream body_;
  std::optional<Recoder> recoder_;
  std::optional<ByteRange::Window> window_;
  WebSocketScrubber websocket_;
};

}  // namespace cordon::inspector
