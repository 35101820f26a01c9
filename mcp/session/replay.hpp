#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>

#include "mcp/envelope.hpp"
#include "mcp/session/call_table.hpp"
#include "mcp/session/events.hpp"
#include "mcp/session/handshake.hpp"
#include "mcp/session/transport.hpp"

namespace cordon::mcp {

/// Hides a restart from the client. It holds the client's messages while there is no server, replays the
/// handshake and the subscriptions to the new one, and then sends what it held.
class Replay {
 public:
  Replay(const Transport& transport, const SessionEvents& events, const Handshake& handshake,
         CallTable& calls);

  /// Sends a whole line to the server, or holds it for the next.
  void send_or_hold(std::string_view line);
  /// For a call whose request goes to `send_or_hold`: makes it `running` or `queued` accordingly.
  void mark_forwarded(const Call& call);
  size_t held_bytes() const { return held_.size(); }

  /// Queues the subscriptions again. Other running calls may have had their effect, so they are not replayed.
  void server_crashed();
  void server_restarted();
  /// False if `reply` does not answer a replayed request.
  [[nodiscard]] bool consume_reply(const Envelope& reply);

  /// Notes the server's acknowledgement of a subscription. False if the client has had one already.
  [[nodiscard]] bool acknowledge(const Call& subscription);
  void forget(CallSerial serial) { acknowledged_.erase(serial); }

 private:
  enum class State { connected, server_down, initializing };

  void send_own_request(const std::string& id_suffix, std::string_view method, std::string_view params);
  void resume();

  const Transport& transport_;
  const SessionEvents& events_;
  const Handshake& handshake_;
  CallTable& calls_;
  /// Random, so that it collides with no id of the client.
  std::string id_prefix_;
  State state_ = State::connected;
  std::string held_;
  size_t replies_due_ = 0;
  std::set<CallSerial> acknowledged_;
};

}  // namespace cordon::mcp
