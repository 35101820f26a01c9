#pragma once

#include <array>
#include <mutex>

#include "sandbox/net/sockets.hpp"

namespace cordon {

class Worker;

/// The sandbox's use of the loopback interface. Any thread may call it, and each method may throw a
/// CallError.
///
/// Without a network namespace, that interface is the host's. The command's listeners then get addresses in
/// 127.0.0.0/8 that are drawn for this sandbox, so that their ports stay free on 127.0.0.1. Each has a
/// TCP-MD5 key, so the kernel drops every packet that does not come from a socket that the broker has given
/// the same key. A socket with the key cannot reach one of the host's listeners either.
class Loopback {
 public:
  Loopback();

  struct Connection {
    /// What the command's connect(2) returns: 0, or an errno.
    int error = 0;
    /// For the gateway, unless that is a failure.
    std::optional<Fd> other_end = {};
  };
  /// Connects `socket` to a listener of the broker's own.
  Connection connect_to_gateway(Worker& worker, const Fd& socket);

  // The rest is for a shared interface.

  /// `wanted` is a loopback or wildcard address.
  void bind(const Fd& socket, const Endpoint& wanted) const;
  /// False if the kernel has no TCP-MD5.
  [[nodiscard]] bool listen(const Fd& socket, int backlog) const;
  /// Where the command listens on that port, if it does. It prefers the address of `wanted`'s family.
  std::optional<Endpoint> find_listener(const Endpoint& wanted) const;
  /// Lets `socket` connect to such a listener. False if the kernel has no TCP-MD5.
  bool add_key(const Fd& socket) const;
  bool is_supported() const;
  bool is_own(const Address& address) const;

 private:
  /// What each of the sandbox's addresses stands for.
  enum class Use { ipv4, ipv6, probe, gateway };
  Address address_for(Use use) const;

  std::uint32_t first_address_ = 0;
  std::array<char, 32> key_{};
  std::mutex mutex_;
  Fd listener_;
};

/// The address of an IP socket's own end.
Endpoint local_endpoint(const Fd& socket);
/// `endpoint` in the form that `socket` takes. An IPv6 socket is made to accept an IPv4 address.
SocketAddress address_for_socket(const Fd& socket, const Endpoint& endpoint);
/// Whether something listens on that address and port, or on the port at every address.
bool is_taken(const Endpoint& endpoint);
/// A SOL_SOCKET option that is an int.
int socket_option(const Fd& socket, int name);

}  // namespace cordon
