// The one path from a request for a connection to its destination, for plain `connect`, HTTP and SOCKS alike.
#pragma once

#include "sandbox/net/async.hpp"
#include "sandbox/net/gate.hpp"

namespace cordon {

/// A client that has asked for a connection. Its subclasses know only how to talk to that client.
class ConnectionRequest {
 public:
  /// `to` may be a fake address.
  ConnectionRequest(Destination to, Route route) : to(std::move(to)), route(route) {}
  virtual ~ConnectionRequest() = default;

  /// Called before a step that may be slow: asking the user, or dialling another machine.
  virtual Task<> before_waiting() { co_return; }
  /// Tells the client that it is connected, and gives its stream.
  virtual Task<StreamPtr> accept() = 0;
  /// Carries the client's bytes to the end, by default in a tunnel.
  virtual Task<> carry(GatePtr gate, StreamPtr client, StreamPtr outside);
  virtual Task<> reject(GatePtr gate, NetworkFailure failure) = 0;

  Destination to;
  const Route route;
  /// What has been taken from the client's stream, and is meant for the destination.
  std::string bytes_read;
};

/// Checks the destination, asks the user where the policy wants that, dials, and accepts or rejects.
Task<> serve_connection(GatePtr gate, std::shared_ptr<ConnectionRequest> request);

}  // namespace cordon
