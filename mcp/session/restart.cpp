// The end of a server, and the start of its successor.

#include "base/printable.hpp"
#include "mcp/json_text.hpp"
#include "mcp/messages.hpp"
#include "mcp/session/session.hpp"

namespace cordon::mcp {

void Session::server_ended(const std::string& reason) {
  end_reason_ = reason;
  while (!calls_.empty()) {
    Call& call = calls_.begin()->second;
    call.client_id.empty() ? forget(call, "failed") : fail(call, reason);
  }
  client_ended();
}

void Session::server_crashed(const std::string& reason) {
  server_is_ready_ = false;
  replayed_in_flight_ = 0;
  for (auto next = calls_.begin(); next != calls_.end();) {
    Call& call = next++->second;
    if (!std::exchange(call.server_has_it, false)) continue;
    // A call may have had its effect, so it is never sent again. A subscription has none.
    if (call.method == "subscriptions/listen") {
      for_next_server_.insert(0, request(call.server_id, call.method, call.params) + "\n");
    } else {
      fail(call, reason + "\nThe server is being restarted. This call was not repeated.");
    }
  }
  withdraw_questions_about(0);
  put_next_question();
  dead_server_requests_.clear();
  for (const auto& [key, request] : std::exchange(server_requests_, {})) {
    tell_client(cancellation(request.first, "The server has ended."));
    dead_server_requests_.insert(key);
  }
  tools_allowed_for_run_.clear();
  approved_to_continue_.clear();
  watch_deadlines();
}

void Session::server_restarted() {
  server_has_spoken_ = false;
  if (!initialized_) return resume();
  replaying_initialize_ = true;
  replayed_in_flight_ = 1;
  wires_.to_server(
      request(quote(replay_prefix_ + "initialize"), "initialize", handshake_.initialize_params()) + "\n");
}

void Session::on_own_reply(const Envelope& envelope) {
  --replayed_in_flight_;
  if (!envelope.error.empty())
    host_.notice("the restarted server refused part of the client's set-up: " + printable(envelope.error));
  if (!std::exchange(replaying_initialize_, false)) return;
  wires_.to_server(notification("notifications/initialized", "{}") + "\n");
  for (const auto& [method, params] : handshake_.later_requests()) {
    wires_.to_server(request(quote(replay_prefix_ + std::to_string(++replayed_in_flight_)), method, params) +
                     "\n");
  }
  resume();
}

void Session::resume() {
  server_is_ready_ = true;
  for (auto& [serial, call] : calls_) call.server_has_it = !call.awaits_approval && call.held_reply.empty();
  wires_.to_server(std::exchange(for_next_server_, {}));
}

}  // namespace cordon::mcp
