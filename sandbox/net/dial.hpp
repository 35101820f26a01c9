#pragma once

#include "sandbox/net/async.hpp"
#include "sandbox/net/gate.hpp"
#include "sandbox/net/sockets.hpp"

namespace cordon {

/// Connects to a destination that has been admitted, directly or through the next proxy. For plain HTTP
/// through an HTTP proxy, the stream ends at that proxy. Throws NetworkFailure.
Task<StreamPtr> dial(GatePtr gate, Destination to, Route route);

/// Connects a new socket, which may belong to any network namespace. Throws NetworkFailure.
Task<StreamPtr> connect_socket(Loop& loop, Fd socket, Endpoint endpoint, std::chrono::milliseconds limit);

}  // namespace cordon
