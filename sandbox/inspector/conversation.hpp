#pragma once

#include <deque>
#include <optional>
#include <string>

#include "sandbox/inspector/request_forwarder.hpp"
#include "sandbox/inspector/response_forwarder.hpp"

namespace cordon::inspector {

/// The plain text of one side of a connection.
struct Side {
  std::string received;
  /// Nothing more will be received.
  bool has_ended = false;
  /// The end is a reset, so what has come may be cut short.
  bool is_reset = false;
  std::string to_send;
};

/// The requests and responses of one connection, as bytes in and bytes out. It does no I/O.
class Conversation {
 public:
  /// Neither side is read from, or given more to send, while it has this much. It is more than any parser
  /// needs at once.
  static constexpr size_t kBufferLimit = size_t{192} << 10;

  explicit Conversation(const Context& context) : context_(context) {}

  /// Does all that the buffers allow.
  void advance();

  /// The origin will get no more than `origin.to_send`.
  bool has_finished_requests() const { return has_finished_requests_; }
  /// The client will get no more than `client.to_send`.
  bool has_finished_responses() const { return has_finished_responses_; }
  /// Whether some request is waiting for its response.
  bool is_busy() const { return response_ || !awaited_.empty(); }
  /// Whether the two directions end separately.
  bool is_raw() const { return mode_ == Mode::raw; }
  /// The client must not take the end for a clean one.
  bool has_failed() const { return has_failed_; }

  Side client;
  Side origin;

 private:
  enum class Mode { undecided, http, raw };
  enum class Requests { open, awaiting_upgrade, closed };

  bool choose_mode();
  void relay_raw();
  bool step_request(std::string_view& input);
  bool forward_request(std::string_view& input);
  bool step_response(std::string_view& input);
  bool forward_response(std::string_view& input);
  void finish(const std::optional<http::Failure>& reply);

  const Context& context_;
  Mode mode_ = Mode::undecided;
  Requests requests_ = Requests::open;
  std::optional<RequestForwarder> request_;
  bool is_last_request_ = false;
  std::deque<SentRequest> awaited_;
  std::optional<ResponseForwarder> response_;
  /// The answer to a refused request, which follows those to the requests before it.
  std::optional<http::Failure> refusal_;
  bool has_finished_requests_ = false;
  bool has_finished_responses_ = false;
  bool has_failed_ = false;
};

}  // namespace cordon::inspector
