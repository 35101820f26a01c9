#pragma once

#include "sandbox/net/async.hpp"
#include "sandbox/net/gate.hpp"

namespace cordon {

inline constexpr const char* kMisnamedHello = "the TLS hello must name the host that was dialled, which is ";

/// Relays both ways until both have ended.
Task<> tunnel(Loop& loop, StreamPtr inside, StreamPtr outside);
/// The same for a connection to `to`, in which a TLS hello must name an allowed host.
Task<> checked_tunnel(GatePtr gate, StreamPtr inside, StreamPtr outside, Destination to);

/// One direction of a tunnel.
Task<> pump(StreamPtr from, StreamPtr to);

}  // namespace cordon
