// connect and bind on an IP socket. It is only ever connected on loopback: to a listener of the command's, or
// to a socket that the gateway gets, and carries on to the allowed destination.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "sandbox/linux/broker/sockets.hpp"
#include "sandbox/net/layout.hpp"

namespace cordon {
namespace {

/// 0 for a socket that is not TCP.
int tcp_state(const Fd& socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  return getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size) == 0 ? info.tcpi_state : 0;
}

bool is_local(const Address& address) {
  return address.is_loopback() || address.is_unspecified() ||
         address == Address::from_v4(layout::kOwnAddress);
}

/// Each method gives an errno, or 0.
class IpConnect {
 public:
  IpConnect(Worker& worker, const Fd& socket, Loopback& loopback)
      : worker_(worker),
        socket_(socket),
        loopback_(loopback),
        blocking_((fcntl(socket.get(), F_GETFL) & O_NONBLOCK) == 0) {
    worker.interruptible = blocking_;
  }

  /// That network has no way out, so any address may be dialled.
  int in_own_network(const SocketAddress& address) {
    const auto endpoint = address.endpoint();
    if (!endpoint || endpoint->port == 0 || tcp_state(socket_) != TCP_CLOSE)
      return connect_to(worker_, socket_, address);
    if (!is_local(endpoint->address)) return through_gateway(*endpoint);
    const int error = dial_loopback(address);
    const bool is_v4 = endpoint->address.is_v4();
    // Clients try ::1 and 127.0.0.1 in turn. If the command listens on the other one, it did not mean the
    // host.
    const Address other = is_v4 ? *Address::parse("::1") : Address::from_v4(layout::kLocalhost);
    const bool has_no_listener =
        (error == ECONNREFUSED || (error == EADDRNOTAVAIL && !is_v4)) && !is_taken({other, endpoint->port});
    return has_no_listener ? through_gateway(*endpoint) : error;
  }

  /// The caller's address is never dialled.
  int in_hosts_network(const SocketAddress& address) {
    const auto endpoint = address.endpoint();
    if (!endpoint) return EAFNOSUPPORT;
    if (const int state = tcp_state(socket_); state != TCP_CLOSE)
      return state == TCP_SYN_SENT ? EALREADY : EISCONN;
    if (endpoint->port == 0) return ECONNREFUSED;
    const auto listener = is_local(endpoint->address) ? loopback_.find_listener(*endpoint) : std::nullopt;
    if (!listener || !loopback_.add_key(socket_)) return through_gateway(*endpoint);
    return connect_to(worker_, socket_, address_for_socket(socket_, *listener));
  }

 private:
  int through_gateway(Endpoint to) {
    if (to.address == Address::from_v4(layout::kOwnAddress)) return ECONNREFUSED;
    if (to.address.is_unspecified() || loopback_.is_own(to.address))
      to.address = Address::from_v4(layout::kLocalhost);
    const Fd channel = control::ask<control::FromInit>(
        control::kHelperChannel,
        control::ConnectTcp{.address = to.address.text(), .port = to.port, .is_blocking = blocking_});
    const int refusal = worker_.await_answer(channel).decode<control::Result>().error;
    // Programs that wait for their own server to come up expect ECONNREFUSED meanwhile.
    if (refusal != 0) return is_local(to.address) ? ECONNREFUSED : refusal;
    const Loopback::Connection connection = loopback_.connect_to_gateway(worker_, socket_);
    control::send<control::Accepted>(channel.get(), connection.other_end);
    return connection.error;
  }

  /// On loopback the answer comes at once, unless a listener's queue is full.
  int dial_loopback(const SocketAddress& address) {
    constexpr int kTimeoutMs = 15;
    const int error = connect_to(worker_, socket_, address);
    if (error != EINPROGRESS) return error;
    pollfd state{socket_.get(), POLLOUT, 0};
    worker_.retry([&] { return poll(&state, 1, kTimeoutMs); });
    // A second connect collects the error and resets the socket, so that it can connect again.
    return (state.revents & POLLERR) != 0 ? connect_to(worker_, socket_, address) : EINPROGRESS;
  }

  Worker& worker_;
  const Fd& socket_;
  Loopback& loopback_;
  bool blocking_;
};

}  // namespace

Reply connect_ip(const Context& context, const Call& call, Fd socket, const SocketAddress& address) {
  const auto connect = [&loopback = context.loopback, has_own_network = context.options.has_namespaces,
                        address](Worker& worker, const Fd& held) {
    IpConnect attempt(worker, held, loopback);
    return has_own_network ? attempt.in_own_network(address) : attempt.in_hosts_network(address);
  };
  return connect_on_worker(context, call, std::move(socket), connect);
}

Reply bind_ip(const Context& context, const Fd& socket, const SocketAddress& address) {
  const auto endpoint = address.endpoint();
  if (!endpoint) return Reply::error(EINVAL);
  if (!is_local(endpoint->address)) return Reply::error(EADDRNOTAVAIL);
  context.loopback.bind(socket, *endpoint);
  return Reply::result(0);
}

}  // namespace cordon
