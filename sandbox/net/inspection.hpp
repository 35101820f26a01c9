// The gateway's part in a connection whose requests are read. It finds out what the client speaks, hands the
// sockets to the inspector, and answers its questions.
#pragma once

#include "sandbox/net/async.hpp"
#include "sandbox/net/gate.hpp"
#include "sandbox/policy/request_rules.hpp"

namespace cordon {

/// A destination that has been admitted.
struct Dialled {
  Destination to;
  Route route;
  std::vector<Address> resolved;
  /// Null if it can be reached only with requests in plain HTTP, which are then sent as the proxy sends them.
  StreamPtr outside;
};

/// Returns when the connection has ended.
Task<> inspect_connection(GatePtr gate, StreamPtr client, Dialled dialled);

/// Puts a verdict's question to the embedding program. Gives the reason for a refusal, which it has reported.
Task<std::optional<std::string>> settle(GatePtr gate, HttpRequest request, RequestVerdict verdict);

}  // namespace cordon
