#pragma once

#include <map>

#include "sandbox/linux/control/messages.hpp"
#include "sandbox/net/async.hpp"
#include "sandbox/net/gate.hpp"

namespace cordon {

/// The gateway's half of a plain connect(2). The broker asks for a ticket, and then connects the command's
/// socket to the tunnel listener, at an address that has the ticket's number in it. Each ticket opens one
/// tunnel.
class Tickets : public std::enable_shared_from_this<Tickets> {
 public:
  explicit Tickets(GatePtr gate) : gate_(std::move(gate)) {}

  void on_connect(control::ConnectTcp question);
  /// For a client of the tunnel listener, which has connected to `address`.
  void redeem(const Address& address, StreamPtr client);
  bool any_open() const { return !open_.empty(); }

 private:
  class Request;
  struct OpenTicket {
    explicit OpenTicket(Loop& loop) : redeemed(loop, std::chrono::steady_clock::now() + limits::kHandshake) {}
    Event redeemed;
    StreamPtr client;
  };
  /// Answers with a new ticket, and waits for its client. Throws if none comes.
  Task<StreamPtr> issue(const control::ConnectTcp& question);

  GatePtr gate_;
  std::map<std::uint32_t, std::shared_ptr<OpenTicket>> open_;
  std::uint32_t last_ = 0;
};

}  // namespace cordon
