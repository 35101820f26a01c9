#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>

#include "base/fd.hpp"
#include "sandbox/policy/address.hpp"

namespace cordon {

struct Endpoint {
  Address address;
  std::uint16_t port = 0;

  bool operator==(const Endpoint&) const = default;
};

/// A `sockaddr` of any family, with its length.
struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t length = 0;

  /// For AF_INET6, an IPv4 address takes its mapped form.
  static SocketAddress of(const Endpoint& endpoint, int family);
  static SocketAddress of(const Endpoint& endpoint) {
    return of(endpoint, endpoint.address.is_v4() ? AF_INET : AF_INET6);
  }
  /// A Unix socket's. The path must fit.
  static SocketAddress of_path(const std::string& path);
  /// Of the socket's own end.
  static SocketAddress local_of(const Fd& socket);
  static SocketAddress copy_of(const sockaddr* address, socklen_t length);

  int family() const { return storage.ss_family; }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  /// `nullopt` unless this is a whole IPv4 or IPv6 address.
  std::optional<Endpoint> endpoint() const;
};

/// A bound socket that does not block, and listens if it is a stream. Empty, with errno set, on failure.
Fd open_server_socket(const Endpoint& endpoint, int type);

}  // namespace cordon
