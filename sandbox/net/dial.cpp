#include "sandbox/net/dial.hpp"

#include <netdb.h>

#include <algorithm>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>

#include "base/error.hpp"
#include "sandbox/net/tls.hpp"
#include "sandbox/wire/bytes.hpp"
#include "sandbox/wire/http.hpp"
#include "sandbox/wire/socks.hpp"

namespace cordon {
namespace {

using Addresses = std::vector<Address>;

/// Through the C library, so that /etc/hosts, mDNS and a VPN's resolver all count.
Addresses look_up(const std::string& name) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* list = nullptr;
  Addresses addresses;
  if (getaddrinfo(name.c_str(), nullptr, &hints, &list) != 0) return addresses;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    if (const auto endpoint = SocketAddress::copy_of(entry->ai_addr, entry->ai_addrlen).endpoint()) {
      addresses.push_back(endpoint->address);
    }
  }
  freeaddrinfo(list);
  // Where one family is broken, the other is then the second try and not the last.
  const auto other = std::find_if(addresses.begin(), addresses.end(), [&](const Address& address) {
    return address.is_v4() != addresses[0].is_v4();
  });
  if (other != addresses.end()) std::rotate(addresses.begin() + 1, other, other + 1);
  return addresses;
}

Addresses known_addresses(const Host& host) {
  Addresses addresses;
  if (host.address()) addresses.push_back(*host.address());
  if (!is_under_localhost(host)) return addresses;
  for (const Address& loopback : {Address::from_v4(layout::kLocalhost), *Address::parse("::1")}) {
    if (loopback != host.address()) addresses.push_back(loopback);
  }
  return addresses;
}

Addresses allowed_addresses(const Gate& gate, const Destination& to, Route route,
                            const Addresses& addresses) {
  const Addresses own = own_addresses();
  const NetworkPolicy policy = gate.policy_with_approvals();
  Addresses kept;
  std::optional<Refusal> last;
  for (const Address& address : addresses) {
    if (auto refusal = check_address(policy, to, address, own)) {
      gate.events.debug(to.text() + ": leaving out " + address.text());
      last = std::move(refusal);
    } else {
      kept.push_back(address);
    }
  }
  if (kept.empty() && last) gate.deny(to.text(), operation_of(route), *last);
  return kept;
}

Task<StreamPtr> connect_to_any(Loop& loop, Addresses addresses, std::uint16_t port) {
  NetworkFailure failure{EHOSTUNREACH, "no address"};
  for (size_t i = 0; i < addresses.size(); ++i) {
    const Endpoint endpoint{addresses[i], port};
    Fd fd(socket(endpoint.address.is_v4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (!fd) continue;
    try {
      const auto limit = i + 1 < addresses.size() ? limits::kDialBeforeNext : limits::kDial;
      co_return co_await connect_socket(loop, std::move(fd), endpoint, limit);
    } catch (const NetworkFailure& this_one) {
      if (i == 0 || failure.error != ECONNREFUSED) failure = this_one;
    }
  }
  throw NetworkFailure(failure);
}

Task<> start_tls(GatePtr gate, StreamPtr stream, Host peer) {
  if (!gate->proxy_trust)
    gate->proxy_trust = std::make_shared<TlsTrust>(gate->policy.parent_proxy.extra_ca_file);
  stream->tls = std::make_unique<TlsSession>(*gate->proxy_trust, peer);
  // An empty write sends what the handshake has queued.
  for (;;) {
    co_await stream->write(std::string());
    if (stream->tls->is_established()) co_return;
    const bool more = co_await stream->read_more();
    if (!more) throw TlsError("it closed the connection");
  }
}

Task<> ask_http_proxy(StreamPtr stream, ProxyServer proxy, Destination to) {
  co_await stream->write(http::connect_request(to, proxy));
  int status = 100;
  while (status / 100 == 1) {
    const std::string head = co_await stream->take_through("\r\n\r\n", limits::kHeaderBytes);
    status = http::Head::parse_response(head).status();
  }
  if (status / 100 == 2) co_return;
  // Proxies refuse a port with 403, 405, 501, 502 and more. These three are about the login or the origin.
  const bool is_refused = status >= 400 && status != 407 && status != 503 && status != 504;
  throw NetworkFailure{EHOSTUNREACH, "the next proxy answered " + std::to_string(status), is_refused};
}

Task<> ask_socks_proxy(StreamPtr stream, ProxyServer proxy, Destination to) {
  const char method = proxy.user.empty() ? socks::kNoAuthentication : socks::kUserAndPassword;
  const std::string greeting{socks::kVersion, 2, socks::kNoAuthentication, method};
  co_await stream->write(greeting);
  std::string answer = co_await stream->take(2);
  if (answer[1] == socks::kUserAndPassword) {
    const std::string login = "\x01" + big_endian(proxy.user.size(), 1) + proxy.user +
                              big_endian(proxy.password.size(), 1) + proxy.password;
    co_await stream->write(login);
    answer = co_await stream->take(2);
  }
  if (answer[1] != 0) throw NetworkFailure{EHOSTUNREACH, "the next proxy refused the login"};
  co_await stream->write(socks::make_packet(socks::kConnect, to));
  std::optional<socks::Packet> reply = socks::parse_packet(stream->unread);
  for (bool more = true; !reply && more; reply = socks::parse_packet(stream->unread))
    more = co_await stream->read_more();
  if (!reply || reply->code != socks::kSucceeded)
    throw NetworkFailure{EHOSTUNREACH, "the next proxy refused the connection"};
  stream->unread.erase(0, reply->size);
}

Task<> require_allowed_if_resolvable(GatePtr gate, Destination to, Route route) {
  Addresses addresses;
  try {
    addresses = co_await resolve(gate->loop, to.host);
  } catch (const NetworkFailure&) {
    co_return;  // The proxy may know names that this machine does not.
  }
  // The proxy picks among them, so each must pass.
  for (const Address& address : addresses) {
    if (!to.host.is_localhost()) allowed_addresses(*gate, to, route, {address});
  }
}

StreamPtr connect_to_local_proxy(Loop& loop, const std::string& socket_path) {
  Fd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const SocketAddress address = SocketAddress::of_path(socket_path);
  if (fd && connect(fd.get(), address.get(), address.length) == 0) return adopt_socket(loop, std::move(fd));
  const std::string reason = errno_text();
  throw NetworkFailure{EHOSTUNREACH, "the proxy at " + socket_path + ": " + reason};
}

Task<StreamPtr> connect_to_proxy(Loop& loop, ProxyServer proxy) {
  if (!proxy.socket_path.empty()) co_return connect_to_local_proxy(loop, proxy.socket_path);
  const Addresses addresses = co_await resolve(loop, proxy.location.host);
  co_return co_await connect_to_any(loop, addresses, proxy.location.port);
}

/// The next proxy resolves the name, so the address rules cannot be applied.
Task<StreamPtr> dial_through(GatePtr gate, ProxyServer proxy, Destination to, Route route) {
  Loop& loop = gate->loop;
  StreamPtr stream = co_await connect_to_proxy(loop, proxy);
  const Deadline deadline(loop, stream, limits::kDial);
  try {
    if (proxy.uses_tls) co_await start_tls(gate, stream, proxy.location.host);
    if (proxy.protocol == ProxyServer::Protocol::socks5) {
      co_await ask_socks_proxy(stream, proxy, to);
    } else if (route != Route::http_plain) {
      co_await ask_http_proxy(stream, proxy, to);
    }
  } catch (const TlsError& error) {
    const std::string text = "no TLS connection to the proxy " + proxy.location.text() + ": " + error.reason;
    gate->events.notice(text);
    throw NetworkFailure{EHOSTUNREACH, text};
  } catch (const std::system_error&) {
    throw NetworkFailure{deadline.has_passed() ? ETIMEDOUT : EHOSTUNREACH, "the next proxy did not answer"};
  } catch (const http::Failure&) {
    throw NetworkFailure{EHOSTUNREACH, "the next proxy's answer is malformed"};
  }
  co_return stream;
}

}  // namespace

Task<Addresses> resolve(Loop& loop, Host host) {
  const auto addresses = std::make_shared<Addresses>(known_addresses(host));
  if (!addresses->empty()) co_return *addresses;
  std::function<void()> work = [addresses, name = host.text()] { *addresses = look_up(name); };
  const bool finished = co_await run_blocking(loop, std::move(work), limits::kLookup);
  if (!finished) throw NetworkFailure{ETIMEDOUT, "the look-up of " + host.text() + " timed out"};
  if (addresses->empty()) throw NetworkFailure{EHOSTUNREACH, host.text() + " has no address"};
  co_return *addresses;
}

Task<StreamPtr> connect_socket(Loop& loop, Fd socket, Endpoint endpoint, std::chrono::milliseconds limit) {
  StreamPtr stream = adopt_socket(loop, std::move(socket), !endpoint.address.is_v4());
  const Deadline deadline(loop, stream, limit);
  const asio::ip::tcp::endpoint peer(asio::ip::make_address(endpoint.address.text()), endpoint.port);
  std::error_code error;
  co_await stream->socket.async_connect(peer, asio::redirect_error(asio::use_awaitable, error));
  if (!error && !deadline.has_passed()) co_return stream;
  // EPERM is kept for the policy; here it would be the host's firewall.
  const int code = deadline.has_passed() ? ETIMEDOUT : error.value() == EPERM ? EHOSTUNREACH : error.value();
  throw NetworkFailure{code, errno_text(code)};
}

Task<StreamPtr> dial(GatePtr gate, Destination to, Route route, Addresses resolved) {
  gate->events.connecting(to);
  StreamPtr stream;
  if (const auto proxy = gate->next_proxy(to, route)) {
    // The user's own proxy dials from this machine, where a name could lead it to loopback.
    if (gate->policy.http_proxy_port || gate->policy.socks_proxy_port || !proxy->socket_path.empty())
      co_await require_allowed_if_resolvable(gate, to, route);
    stream = co_await dial_through(gate, *proxy, to, route);
  } else {
    if (resolved.empty()) resolved = co_await resolve(gate->loop, to.host);
    const Addresses addresses = allowed_addresses(*gate, to, route, resolved);
    stream = co_await connect_to_any(gate->loop, addresses, to.port);
  }
  // The lists may have changed meanwhile.
  if (const auto refusal = check_host(gate->policy_with_approvals().hosts, to))
    gate->deny(to.text(), operation_of(route), *refusal);
  stream->token =
      gate->track(to, [open = stream.get()] { open->has_finished_sending ? open->close() : open->abort(); });
  co_return stream;
}

}  // namespace cordon
