// The calls that make a socket or give it an address. A connect is never left to the kernel: the caller could
// swap the address, or the socket for a Unix one, after the check (TOCTOU). Without a network namespace, nor
// is a bind or a listen.

#include "sandbox/linux/broker/sockets.hpp"

#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>

namespace cordon {
namespace {

constexpr int kTypeMask = 0xf;

bool is_ip(int family) {
  return family == AF_INET || family == AF_INET6;
}

SocketAddress read_address(const Call& call) {
  SocketAddress address;
  address.length = static_cast<socklen_t>(call.arg(2));
  if (address.length > sizeof address.storage) throw CallError{EINVAL};
  call.read(call.arg(1), &address.storage, address.length);
  return address;
}

/// Empty if the broker has let go of it, because it listens or is connected.
Fd socket_of(const Context& context, const Call& call) {
  if (context.options.makes_sockets) return context.memory->sockets.copy_of(call);
  if (call.int_arg(0) < 0) throw CallError{EBADF};
  return call.copy_of_descriptor(call.int_arg(0));
}

Reply refuse_socket(const Call& call, std::string target, std::string_view what) {
  report({ViolationKind::socket, std::string(call.name), std::move(target),
          "without namespaces, the sandbox refuses " + std::string(what)});
  return Reply::error(EPERM);
}

Reply make_socket(Context& context, const Call& call) {
  const int family = call.int_arg(0);
  const int type = call.int_arg(1);
  const int protocol = call.int_arg(2);
  report_if_out_of_descriptors(context, call, 1);
  SocketTable& sockets = context.memory->sockets;
  if (!context.options.has_namespaces && family != AF_UNIX) {
    // Programs need one to ask about the interfaces and routes. They get a socket that can send nothing.
    if (is_ip(family) && (type & kTypeMask) == SOCK_DGRAM)
      return sockets.create(call, context.proc, {AF_UNIX, SOCK_SEQPACKET | (type & ~kTypeMask), 0});
    // glibc asks for the machine's addresses by netlink.
    const bool is_known =
        is_ip(family) ? (type & kTypeMask) == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP)
                      : family == AF_NETLINK && protocol == NETLINK_ROUTE;
    if (is_ip(family) && (type & kTypeMask) == SOCK_RAW)
      return refuse_socket(call, "a raw IP socket", "raw sockets");
    if (!is_known) return Reply::error(EPROTONOSUPPORT);
  }
  return sockets.create(call, context.proc, {family, type, protocol});
}

/// See `make_socket`.
bool stands_for_udp(const Context& context, const Fd& socket, const SocketAddress& address) {
  return !context.options.has_namespaces && is_ip(address.family()) &&
         socket_option(socket, SO_TYPE) == SOCK_SEQPACKET;
}

Reply bind_socket(Context& context, const Call& call) {
  const SocketAddress address = read_address(call);
  const bool has_own_network = context.options.has_namespaces;
  const Fd socket = socket_of(context, call);
  if (!socket) return has_own_network ? Reply::continue_in_kernel() : Reply::error(EINVAL);
  if (stands_for_udp(context, socket, address)) return refuse_socket(call, "a UDP port", "UDP");
  const int family = socket_option(socket, SO_DOMAIN);
  if (context.options.makes_sockets && family != AF_NETLINK)
    context.memory->sockets.forget_closed(context.proc);
  if (const auto endpoint = address.endpoint();
      endpoint && endpoint->port != 0 && socket_option(socket, SO_TYPE) == SOCK_STREAM)
    control::send<control::FromInit>(control::kHelperChannel, control::Bound{endpoint->port});

  if (family == AF_UNIX && (!has_own_network || !unix_path(context, address).empty()))
    return bind_unix(context, call, socket, address);
  if (has_own_network)
    return Reply::continue_in_kernel();  // Landlock refuses a path that is put there later.
  if (is_ip(family)) return bind_ip(context, socket, address);
  or_fail(bind(socket.get(), address.get(), address.length));
  context.memory->sockets.forget(socket);
  return Reply::result(0);
}

Reply listen_on_socket(Context& context, const Call& call) {
  const Fd socket = socket_of(context, call);
  if (context.options.has_namespaces) {
    if (socket) context.memory->sockets.forget(socket);
    return Reply::continue_in_kernel();
  }
  if (!socket) return Reply::result(0);  // Only the length of its queue would change.
  const SocketAddress address = SocketAddress::local_of(socket);
  if (is_ip(address.family())) {
    if (!context.loopback.listen(socket, call.int_arg(1)))
      return refuse_socket(call, "a TCP port", "to listen on a kernel without TCP-MD5");
  } else {
    // A failed connect can leave a socket with an abstract name of the kernel's choice.
    if (reinterpret_cast<const sockaddr_un*>(&address.storage)->sun_path[0] == '\0')
      return Reply::error(EINVAL);
    or_fail(listen(socket.get(), call.int_arg(1)));
  }
  context.memory->sockets.forget(socket);
  return Reply::result(0);
}

Reply connect_socket(Context& context, const Call& call) {
  Fd socket = socket_of(context, call);
  const SocketAddress address = read_address(call);
  if (!socket) return Reply::error(EISCONN);
  if (stands_for_udp(context, socket, address)) return Reply::error(ENETUNREACH);
  const int family = socket_option(socket, SO_DOMAIN);
  if (is_ip(family)) return connect_ip(context, call, std::move(socket), address);
  if (family == AF_UNIX) return connect_unix(context, call, std::move(socket), address);
  return Reply::result(connect(socket.get(), address.get(), address.length));
}

/// Others set a route, join a group or add to the packets, any of which sends something to the network.
Reply set_ip_option(Context& /*context*/, const Call& call) {
  constexpr std::array kOfIpv4{IP_TOS,     IP_TTL,      IP_MTU_DISCOVER,
                               IP_RECVERR, IP_FREEBIND, IP_BIND_ADDRESS_NO_PORT};
  constexpr std::array kOfIpv6{IPV6_V6ONLY,       IPV6_TCLASS,  IPV6_UNICAST_HOPS,
                               IPV6_MTU_DISCOVER, IPV6_RECVERR, IPV6_FREEBIND};
  if (std::ranges::count(call.int_arg(1) == IPPROTO_IP ? kOfIpv4 : kOfIpv6, call.int_arg(2)) > 0)
    return Reply::continue_in_kernel();
  return refuse_socket(call, "IP option " + std::to_string(call.int_arg(2)), "this socket option");
}

/// A SOCK_DGRAM pair could still send to any path, so the command gets a SOCK_SEQPACKET pair, which cannot.
Reply make_packet_pair(Context& /*context*/, const Call& call) {
  const int flags = call.int_arg(1) & ~kTypeMask;
  std::array<int, 2> ends{};
  or_fail(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, call.int_arg(2), ends.data()));
  const std::array<Fd, 2> owned{Fd(ends[0]), Fd(ends[1])};
  for (size_t i = 0; i < ends.size(); ++i) ends[i] = call.install(owned[i], (flags & SOCK_CLOEXEC) != 0);
  call.write(call.arg(3), ends.data(), sizeof ends);
  return Reply::result(0);
}

}  // namespace

int connect_to(Worker& worker, const Fd& socket, const SocketAddress& address) {
  return worker.retry([&] { return connect(socket.get(), address.get(), address.length); }) == 0 ? 0 : errno;
}

Reply connect_on_worker(const Context& context, const Call& call, Fd socket,
                        std::function<int(Worker&, const Fd&)> connect) {
  return Worker::defer(call, [memory = context.memory, held = std::make_shared<Fd>(std::move(socket)),
                              connect = std::move(connect)](Worker& worker) {
    const int error = connect(worker, *held);
    // A datagram socket can be connected again.
    if ((error == 0 || error == EINPROGRESS) && socket_option(*held, SO_TYPE) != SOCK_DGRAM)
      memory->sockets.forget(*held);
    return Reply::from_errno(error);
  });
}

std::vector<Handler> socket_handlers(const FilterOptions& options) {
  std::vector<Handler> handlers{{{CORDON_CALL(bind)}, bind_socket}, {{CORDON_CALL(connect)}, connect_socket}};
  if (options.makes_sockets)
    handlers.insert(handlers.end(),
                    {{{CORDON_CALL(socket)}, make_socket}, {{CORDON_CALL(listen)}, listen_on_socket}});
  for (const int level : {IPPROTO_IP, IPPROTO_IPV6}) {
    if (options.has_namespaces) break;
    handlers.push_back({.match = {CORDON_CALL(setsockopt), {equals(1, level)}},
                        .handle = set_ip_option,
                        .may_continue = true});
  }
  for (const int type : {SOCK_DGRAM, SOCK_RAW}) {
    if (options.allow_all_unix_sockets) break;
    handlers.push_back(
        {{CORDON_CALL(socketpair), {equals(0, AF_UNIX), equals(1, type, kTypeMask)}}, make_packet_pair});
  }
  return handlers;
}

}  // namespace cordon
