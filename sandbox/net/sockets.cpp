#include "sandbox/net/sockets.hpp"

#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>

namespace cordon {

SocketAddress SocketAddress::copy_of(const sockaddr* address, socklen_t length) {
  SocketAddress copy;
  copy.length = std::min<socklen_t>(length, sizeof copy.storage);
  std::memcpy(&copy.storage, address, copy.length);
  return copy;
}

SocketAddress SocketAddress::of(const Endpoint& endpoint, int family) {
  if (family == AF_INET) {
    const sockaddr_in v4{AF_INET, htons(endpoint.port), {htonl(endpoint.address.v4())}, {}};
    return copy_of(reinterpret_cast<const sockaddr*>(&v4), sizeof v4);
  }
  sockaddr_in6 v6{AF_INET6, htons(endpoint.port), 0, {}, 0};
  std::memcpy(&v6.sin6_addr, endpoint.address.bytes.data(), sizeof v6.sin6_addr);
  return copy_of(reinterpret_cast<const sockaddr*>(&v6), sizeof v6);
}

SocketAddress SocketAddress::of_path(const std::string& path) {
  sockaddr_un address{AF_UNIX, {}};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return copy_of(reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

SocketAddress SocketAddress::local_of(const Fd& socket) {
  SocketAddress address{.length = sizeof address.storage};
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address.storage), &address.length);
  return address;
}

std::optional<Endpoint> SocketAddress::endpoint() const {
  if (family() == AF_INET && length >= sizeof(sockaddr_in)) {
    sockaddr_in v4{};
    std::memcpy(&v4, &storage, sizeof v4);
    return Endpoint{Address::from_v4(ntohl(v4.sin_addr.s_addr)), ntohs(v4.sin_port)};
  }
  if (family() == AF_INET6 && length >= offsetof(sockaddr_in6, sin6_scope_id)) {
    sockaddr_in6 v6{};
    std::memcpy(&v6, &storage, sizeof v6);
    Endpoint endpoint{{}, ntohs(v6.sin6_port)};
    std::memcpy(endpoint.address.bytes.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
    return endpoint;
  }
  return std::nullopt;
}

Fd open_server_socket(const Endpoint& endpoint, int type) {
  const SocketAddress address = SocketAddress::of(endpoint);
  Fd server(socket(address.family(), type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  const bool stream = type == SOCK_STREAM;
  if (!server || (stream && setsockopt(server.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0) ||
      bind(server.get(), address.get(), address.length) != 0 ||
      (stream && listen(server.get(), SOMAXCONN) != 0)) {
    return {};
  }
  return server;
}

}  // namespace cordon
