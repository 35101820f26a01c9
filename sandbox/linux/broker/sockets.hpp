#pragma once

// What the handlers in sockets.cpp do for each family. `socket` is the broker's copy of the caller's.

#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/broker/worker.hpp"

namespace cordon {

/// Runs `connect`, which gives an errno or 0, on a Worker.
Reply connect_on_worker(const Context& context, const Call& call, Fd socket,
                        std::function<int(Worker&, const Fd&)> connect);
/// connect(2) for such a function.
int connect_to(Worker& worker, const Fd& socket, const SocketAddress& address);

Reply connect_ip(const Context& context, const Call& call, Fd socket, const SocketAddress& address);
/// Only without a network namespace.
Reply bind_ip(const Context& context, const Fd& socket, const SocketAddress& address);

/// The path that `address` names. Empty for other families, and for an abstract name in a network namespace.
/// Without one, such a name stands for a file in a private folder, where no other program looks for it.
std::string unix_path(const Context& context, const SocketAddress& address);
Reply connect_unix(Context& context, const Call& call, Fd socket, const SocketAddress& address);
Reply bind_unix(Context& context, const Call& call, const Fd& socket, const SocketAddress& address);

}  // namespace cordon
