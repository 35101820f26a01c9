// Plain HTTP, which is forwarded one request to a connection.
#pragma once

#include "sandbox/net/async.hpp"
#include "sandbox/net/gate.hpp"
#include "sandbox/wire/http.hpp"

namespace cordon {

/// Throws http::Failure for a head that is late or too large.
Task<std::string> read_request_head(Loop& loop, StreamPtr client);

/// Sends a request and its body to `origin`, which may be the next proxy, and the response back. Throws
/// http::Failure if the client has had no final response.
Task<> forward_request(GatePtr gate, StreamPtr client, StreamPtr origin, http::Request request);

/// For a client that believes it has reached `to`, when the next proxy has refused a tunnel there, as Squid
/// does for all ports but 443. An HTTP request goes to that proxy as a proxy request. Anything else is reset.
Task<> forward_without_tunnel(GatePtr gate, StreamPtr client, Destination to, NetworkFailure refusal,
                              std::vector<Address> resolved = {});

http::Failure to_http(const NetworkFailure& failure);
/// Waits a little if there is unread input: closing would reset the connection, and the reply could be lost.
Task<> reply_and_close(Loop& loop, StreamPtr client, std::string reply);

}  // namespace cordon
