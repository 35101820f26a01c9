// connect() on an IP socket. The sandbox's network has no way out, so nothing here can leak. For an allowed
// destination the gateway issues a ticket, and the socket is connected to the gateway's tunnel listener.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <memory>

#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/broker/worker.hpp"
#include "sandbox/net/layout.hpp"
#include "sandbox/net/sockets.hpp"

namespace cordon {
namespace {

bool is_unconnected_tcp(const Fd& socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  return getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size) == 0 && info.tcpi_state == TCP_CLOSE;
}

bool is_local(const Address& address) {
  return address.is_loopback() || address.is_unspecified() ||
         address == Address::from_v4(layout::kOwnAddress);
}

/// Clients try ::1 and 127.0.0.1 in turn. If the command listens on the other one, it did not mean the host.
bool is_served_on_other_loopback(const Endpoint& tried) {
  const Address other = tried.address.is_v4() ? *Address::parse("::1") : Address::from_v4(layout::kLocalhost);
  const SocketAddress address = SocketAddress::of({other, tried.port});
  const Fd probe(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  return bind(probe.get(), address.get(), address.length) != 0 && errno == EADDRINUSE;
}

class IpConnect {
 public:
  IpConnect(Worker& worker, const Fd& socket)
      : worker_(worker), socket_(socket), blocking_((fcntl(socket.get(), F_GETFL) & O_NONBLOCK) == 0) {
    worker.interruptible = blocking_;
  }

  Reply run(const SocketAddress& address) {
    auto endpoint = address.endpoint();
    if (!endpoint || endpoint->port == 0 || !is_unconnected_tcp(socket_))
      return Reply::from_errno(dial(address));
    const bool local = is_local(endpoint->address);
    if (local) {
      const int error = dial_loopback(address);
      const bool no_ipv6 = error == EADDRNOTAVAIL && !endpoint->address.is_v4();
      const bool has_no_listener =
          (error == ECONNREFUSED || no_ipv6) && !is_served_on_other_loopback(*endpoint);
      if (!has_no_listener || endpoint->address == Address::from_v4(layout::kOwnAddress))
        return Reply::from_errno(error);
      if (endpoint->address.is_unspecified()) endpoint->address = Address::from_v4(layout::kLocalhost);
    }
    const control::Ticket ticket = worker_.ask(control::ConnectTcp{
        .address = endpoint->address.text(), .port = endpoint->port, .is_blocking = blocking_});
    // Programs that wait for their own server to come up expect ECONNREFUSED meanwhile.
    if (ticket.error != 0) return Reply::error(local ? ECONNREFUSED : ticket.error);
    const int off = 0;
    if (address.family() == AF_INET6) setsockopt(socket_.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    const Address tunnel = Address::from_v4(layout::kFirstTicketAddress + ticket.number);
    return Reply::from_errno(dial(SocketAddress::of({tunnel, layout::kTunnelPort}, address.family())));
  }

 private:
  int dial(const SocketAddress& address) {
    return worker_.retry([&] { return connect(socket_.get(), address.get(), address.length); }) == 0 ? 0
                                                                                                     : errno;
  }

  /// On loopback the answer comes at once, unless a listener's queue is full.
  int dial_loopback(const SocketAddress& address) {
    constexpr int kTimeoutMs = 15;
    const int error = dial(address);
    if (error != EINPROGRESS) return error;
    pollfd state{socket_.get(), POLLOUT, 0};
    worker_.retry([&] { return poll(&state, 1, kTimeoutMs); });
    // A second connect collects the error and resets the socket, so that it can connect again.
    return (state.revents & POLLERR) != 0 ? dial(address) : EINPROGRESS;
  }

  Worker& worker_;
  const Fd& socket_;
  bool blocking_;
};

}  // namespace

Reply connect_ip(const Call& call, Fd socket, const SocketAddress& address) {
  return Worker::defer(call, [held = std::make_shared<Fd>(std::move(socket)), address](Worker& worker) {
    return IpConnect(worker, *held).run(address);
  });
}

}  // namespace cordon
