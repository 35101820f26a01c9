#include "mcp/session/replay.hpp"

#include <utility>

#include "base/json/writer.hpp"
#include "base/printable.hpp"
#include "mcp/json_text.hpp"
#include "mcp/messages.hpp"
#include "mcp/session/random_token.hpp"

namespace cordon::mcp {

Replay::Replay(const Transport& transport, const SessionEvents& events, const Handshake& handshake,
               CallTable& calls)
    : transport_(transport),
      events_(events),
      handshake_(handshake),
      calls_(calls),
      id_prefix_("cordon-relay-" + random_token() + "-") {}

void Replay::send_or_hold(std::string_view line) {
  if (state_ == State::connected) {
    transport_.to_server(line);
  } else {
    held_ += line;
  }
}

void Replay::mark_forwarded(const Call& call) {
  if (state_ == State::connected) {
    calls_.mark_running(call);
  } else {
    calls_.mark_queued(call);
  }
}

void Replay::server_crashed() {
  state_ = State::server_down;
  replies_due_ = 0;
  calls_.for_each([this](const Call& call) {
    if (call.state != Call::State::running || call.request.method != Method::listen) return;
    calls_.mark_queued(call);
    held_.insert(0, request(call.server_id, call.request.method_name, call.request.params) + "\n");
  });
}

void Replay::server_restarted() {
  if (!handshake_.is_complete()) return resume();
  state_ = State::initializing;
  send_own_request("initialize", "initialize", handshake_.initialize_params());
}

bool Replay::consume_reply(const Envelope& reply) {
  if (replies_due_ == 0 || !string_value(reply.id).value_or("").starts_with(id_prefix_)) return false;
  --replies_due_;
  if (!reply.error.empty())
    events_.notice("the restarted server refused part of the client's set-up: " + printable(reply.error));
  if (state_ != State::initializing) return true;
  transport_.to_server(notification("notifications/initialized", "{}") + "\n");
  for (const Handshake::Step& step : handshake_.steps_after_initialize())
    send_own_request(std::to_string(replies_due_ + 1), step.method, step.params);
  resume();
  return true;
}

bool Replay::acknowledge(const Call& subscription) {
  return acknowledged_.insert(subscription.serial).second;
}

void Replay::send_own_request(const std::string& id_suffix, std::string_view method,
                              std::string_view params) {
  ++replies_due_;
  transport_.to_server(request(json::quote(id_prefix_ + id_suffix), method, params) + "\n");
}

void Replay::resume() {
  state_ = State::connected;
  calls_.for_each([this](const Call& call) {
    if (call.state == Call::State::queued) calls_.mark_running(call);
  });
  transport_.to_server(std::exchange(held_, {}));
}

}  // namespace cordon::mcp
