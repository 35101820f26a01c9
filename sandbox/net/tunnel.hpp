#pragma once

#include "sandbox/net/async.hpp"
#include "sandbox/net/gate.hpp"

namespace cordon {

/// Relays both ways until both have ended. With a gate, a TLS hello must name an allowed host.
Task<> tunnel(Loop& loop, StreamPtr inside, StreamPtr outside, GatePtr gate, std::uint16_t port);

/// One direction of a tunnel.
Task<> pump(StreamPtr from, StreamPtr to);

}  // namespace cordon
