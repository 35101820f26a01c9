#include "sandbox/inspector/conversation.hpp"

#include "sandbox/policy/request_rules.hpp"

namespace cordon::inspector {
namespace {

constexpr size_t kMaxPipelined = 64;
static_assert(Conversation::kBufferLimit > WebSocketScrubber::kMaxFrame);

void pass_on(Side& from, Side& to) {
  if (to.to_send.size() < Conversation::kBufferLimit) to.to_send += std::exchange(from.received, {});
}

}  // namespace

void Conversation::advance() {
  if (mode_ == Mode::undecided && (has_finished_responses_ || !choose_mode())) return;
  if (mode_ == Mode::raw) return relay_raw();
  for (bool has_moved = true; has_moved && !has_finished_responses_;) {
    std::string_view input = origin.received;
    while (!has_finished_responses_ && client.to_send.size() < kBufferLimit && step_response(input)) {
    }
    origin.received.erase(0, origin.received.size() - input.size());
    input = client.received;
    has_moved = false;
    while (!has_finished_requests_ && origin.to_send.size() < kBufferLimit && step_request(input))
      has_moved = true;
    client.received.erase(0, client.received.size() - input.size());
  }
}

/// TLS may carry another protocol than HTTP. It gets no secret, and passes if no rule needs to read it.
bool Conversation::choose_mode() {
  std::optional<bool> is_http = http::starts_with_request(client.received);
  const bool can_wait = !client.has_ended && client.received.size() < kBufferLimit;
  if (!is_http && can_wait && origin.received.empty() && !origin.has_ended) return false;
  if (is_http.value_or(false)) {
    mode_ = Mode::http;
    return true;
  }
  if (client.received.empty() && origin.received.empty()) {
    finish(std::nullopt);
    return false;
  }
  try {
    if (const auto refusal = context_.judge({.method = std::string(kUnreadMethod)}))
      throw http::Failure{403, *refusal};
    context_.require_origin();
    mode_ = Mode::raw;
  } catch (const http::Failure&) {
    has_failed_ = true;
    finish(std::nullopt);
  }
  return mode_ == Mode::raw;
}

void Conversation::relay_raw() {
  pass_on(client, origin);
  pass_on(origin, client);
  has_finished_requests_ = client.has_ended && client.received.empty();
  has_finished_responses_ = origin.has_ended && origin.received.empty();
  has_failed_ = has_finished_responses_ && origin.is_reset;
}

bool Conversation::step_request(std::string_view& input) {
  if (response_ && response_->is_websocket()) {
    origin.to_send += input;
    input.remove_prefix(input.size());
  } else if (requests_ == Requests::closed) {
    input.remove_prefix(input.size());
  } else if (requests_ == Requests::awaiting_upgrade || awaited_.size() >= kMaxPipelined) {
    return false;
  } else if (forward_request(input)) {
    return true;
  }
  // A request that is cut short stays so, which the origin sees.
  has_finished_requests_ = client.has_ended && !refusal_;
  return has_finished_requests_;
}

bool Conversation::forward_request(std::string_view& input) {
  if (!request_ && input.empty()) return false;
  RequestForwarder& request = request_ ? *request_ : request_.emplace(context_);
  try {
    if (request.has_sent_head()) {
      if (!request.forward_body(input, origin.to_send)) return false;
    } else {
      std::optional<SentRequest> sent = request.forward_head(input, origin.to_send);
      if (!sent) return false;
      if (sent->wants_websocket) requests_ = Requests::awaiting_upgrade;
      is_last_request_ = !sent->keeps_alive;
      awaited_.push_back(std::move(*sent));
    }
  } catch (const http::Failure& failure) {
    if (request.has_sent_head()) {
      // The origin has a part of it, so the connection is of no further use.
      has_failed_ = true;
      finish(awaited_.size() + (response_ ? 1 : 0) == 1 ? std::optional(failure) : std::nullopt);
    }
    refusal_ = failure;
    requests_ = Requests::closed;
    return true;
  }
  if (!request.is_done()) return true;
  request_.reset();
  if (is_last_request_ && requests_ == Requests::open) requests_ = Requests::closed;
  return true;
}

bool Conversation::step_response(std::string_view& input) {
  if (!is_busy()) {
    // What comes unasked may be the answer to a request that the origin has found in a body.
    if (refusal_ || has_finished_requests_ || origin.has_ended || !input.empty()) finish(refusal_);
    return false;
  }
  try {
    if (forward_response(input)) return true;
    // Without a reply, clients know that they may repeat a request on a connection that had gone stale.
    has_failed_ = origin.has_ended && origin.is_reset;
    if (origin.has_ended) finish(std::nullopt);
  } catch (const http::Failure& failure) {
    has_failed_ = response_ && response_->has_sent_head();
    finish(failure);
  }
  return false;
}

bool Conversation::forward_response(std::string_view& input) {
  if (!response_) {
    response_.emplace(context_, std::move(awaited_.front()));
    awaited_.pop_front();
  }
  if (!response_->step(input, origin.has_ended && !origin.is_reset, client.to_send)) return false;
  if (!response_->is_done()) return true;
  const bool keeps_alive = response_->keeps_alive();
  response_.reset();
  if (!keeps_alive) finish(std::nullopt);
  // The origin has declined the WebSocket.
  if (requests_ == Requests::awaiting_upgrade && awaited_.empty()) requests_ = Requests::open;
  return true;
}

void Conversation::finish(const std::optional<http::Failure>& reply) {
  if (reply && !(response_ && response_->has_sent_head())) {
    client.to_send += http::failure_response(*reply);
    has_failed_ = false;
  }
  has_finished_requests_ = has_finished_responses_ = true;
}

}  // namespace cordon::inspector
