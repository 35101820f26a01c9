#include "sandbox/linux/broker/loopback.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/random.h>

#include <cstring>

#include "base/error.hpp"
#include "sandbox/linux/broker/worker.hpp"

namespace cordon {
namespace {

constexpr std::uint32_t kUseMask = 3;

/// Closes the connections of others that are waiting. Empty if that of `client` is not among them.
Fd accept_from(const Fd& listener, const std::optional<Endpoint>& client) {
  for (;;) {
    SocketAddress peer{.length = sizeof peer.storage};
    Fd accepted(
        accept4(listener.get(), reinterpret_cast<sockaddr*>(&peer.storage), &peer.length, SOCK_CLOEXEC));
    if (!accepted && errno != EAGAIN && errno != ECONNABORTED) throw CallError{errno};
    if (!accepted || peer.endpoint() == client) return accepted;
  }
}

}  // namespace

int socket_option(const Fd& socket, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  or_fail(getsockopt(socket.get(), SOL_SOCKET, name, &value, &size));
  return value;
}

Endpoint local_endpoint(const Fd& socket) {
  return SocketAddress::local_of(socket).endpoint().value_or(Endpoint());
}

SocketAddress address_for_socket(const Fd& socket, const Endpoint& endpoint) {
  const int family = socket_option(socket, SO_DOMAIN);
  const int off = 0;
  if (family == AF_INET6) setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  return SocketAddress::of(endpoint, family);
}

bool is_taken(const Endpoint& endpoint) {
  const SocketAddress address = SocketAddress::of(endpoint);
  const Fd probe(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  return bind(probe.get(), address.get(), address.length) != 0 && errno == EADDRINUSE;
}

Loopback::Loopback() {
  std::uint32_t random = 0;
  check(getrandom(&random, sizeof random, 0) < 0 ? -1 : getrandom(key_.data(), key_.size(), 0), "draw a key");
  // In 127.128.0.0/10, which is clear of the addresses that people choose and of the broadcast address.
  first_address_ = 0x7f80'0000 | (random & 0x3f'ffff & ~kUseMask);
}

Address Loopback::address_for(Use use) const {
  return Address::from_v4(first_address_ + static_cast<std::uint32_t>(use));
}

bool Loopback::is_supported() const {
  const Fd trial(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return trial && add_key(trial);
}

bool Loopback::is_own(const Address& address) const {
  return address.is_v4() && (address.v4() & ~kUseMask) == first_address_;
}

Loopback::Connection Loopback::connect_to_gateway(Worker& worker, const Fd& socket) {
  constexpr int kPauseMs = 10;
  constexpr int kMaxPauses = 1000;
  const std::lock_guard lock(mutex_);
  if (!listener_) listener_ = open_server_socket({address_for(Use::gateway), 0}, SOCK_STREAM);
  or_fail(listener_.get());
  accept_from(listener_, std::nullopt);  // Others may have filled its queue.
  const SocketAddress address = address_for_socket(socket, local_endpoint(listener_));
  const int error =
      worker.retry([&] { return connect(socket.get(), address.get(), address.length); }) == 0 ? 0 : errno;
  if (error != 0 && error != EINPROGRESS) return {.error = error};
  for (int pauses = 0; pauses < kMaxPauses; ++pauses) {
    if (Fd accepted = accept_from(listener_, local_endpoint(socket)))
      return {.error = error, .other_end = std::move(accepted)};
    pollfd state{listener_.get(), POLLIN, 0};
    worker.retry([&] { return poll(&state, 1, kPauseMs); });
  }
  return {.error = ETIMEDOUT};
}

void Loopback::bind(const Fd& socket, const Endpoint& wanted) const {
  const SocketAddress address =
      address_for_socket(socket, {address_for(wanted.address.is_v4() ? Use::ipv4 : Use::ipv6), wanted.port});
  or_fail(::bind(socket.get(), address.get(), address.length));
  // So that `is_taken` holds only while it listens. A closed port gives no answer to a socket with the key.
  const int on = 1;
  setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
}

bool Loopback::listen(const Fd& socket, int backlog) const {
  // The kernel would bind it to every address. An address that bind(2) has set stays for good.
  if (!is_own(local_endpoint(socket).address)) bind(socket, {local_endpoint(socket).address, 0});
  if (!add_key(socket)) return false;
  or_fail(::listen(socket.get(), backlog));
  return true;
}

std::optional<Endpoint> Loopback::find_listener(const Endpoint& wanted) const {
  const bool is_v4 = wanted.address.is_v4();
  for (const Use use : {is_v4 ? Use::ipv4 : Use::ipv6, is_v4 ? Use::ipv6 : Use::ipv4}) {
    const Endpoint endpoint{address_for(use), wanted.port};
    if (!is_taken(endpoint)) continue;
    const bool is_hosts = is_taken({address_for(Use::probe), wanted.port});
    return is_hosts ? std::nullopt : std::optional(endpoint);
  }
  return std::nullopt;
}

bool Loopback::add_key(const Fd& socket) const {
  tcp_md5sig key{};
  // A prefix of no length, so that it is demanded of every peer.
  key.tcpm_addr = SocketAddress::of({Address::from_v4(0), 0}, socket_option(socket, SO_DOMAIN)).storage;
  key.tcpm_flags = TCP_MD5SIG_FLAG_PREFIX;
  key.tcpm_keylen = static_cast<std::uint16_t>(key_.size());
  std::memcpy(key.tcpm_key, key_.data(), key_.size());
  return setsockopt(socket.get(), IPPROTO_TCP, TCP_MD5SIG_EXT, &key, sizeof key) == 0;
}

}  // namespace cordon
