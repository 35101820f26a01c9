#pragma once

// The gateway's half of a plain connect(2).

#include "sandbox/linux/control/messages.hpp"
#include "sandbox/net/async.hpp"
#include "sandbox/net/gate.hpp"

namespace cordon {

/// Takes the connection to its destination, if that is allowed.
void serve_plain_connect(const GatePtr& gate, control::ConnectTcp question);

/// Lets the command's connect succeed, and gives the other end. Throws if the broker sends none.
Task<StreamPtr> accept_connect(GatePtr gate, control::ConnectTcp question);

/// For a connection that the sandbox has made.
StreamPtr adopt_client(const Gate& gate, Fd client);

}  // namespace cordon
