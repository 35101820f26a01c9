// The sandbox's DNS server. An address query gets a fake address and never leaves the machine. A few other
// types are forwarded, for allowed names.
#pragma once

#include "sandbox/net/async.hpp"
#include "sandbox/net/gate.hpp"
#include "sandbox/net/sockets.hpp"

namespace cordon {

Task<> serve_dns_datagram(GatePtr gate, std::shared_ptr<Fd> socket, std::string packet, SocketAddress sender);
Task<> serve_dns_stream(GatePtr gate, StreamPtr client);

}  // namespace cordon
