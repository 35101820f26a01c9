#include "sandbox/net/gate.hpp"

#include <ifaddrs.h>
#include <netinet/in.h>

#include <algorithm>

#include "base/error.hpp"
#include "sandbox/net/sockets.hpp"
#include "sandbox/policy/request_rules.hpp"
#include "sandbox/policy/secrets.hpp"

namespace cordon {

std::string_view operation_of(Route route) {
  if (route == Route::transparent) return "connect";
  return route == Route::socks ? "socks proxy" : "http proxy";
}

std::vector<Address> own_addresses() {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0)
    throw NetworkFailure{EHOSTUNREACH, "cannot list this machine's addresses: " + errno_text()};
  std::vector<Address> addresses;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr == nullptr ? AF_UNSPEC : entry->ifa_addr->sa_family;
    if (family != AF_INET && family != AF_INET6) continue;
    const auto address = SocketAddress::copy_of(
        entry->ifa_addr, family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
    if (const auto endpoint = address.endpoint()) addresses.push_back(endpoint->address);
  }
  freeifaddrs(list);
  return addresses;
}

void Gate::report(const std::string& target, std::string_view operation, const Refusal& refusal) const {
  events.violation({ViolationKind::network, std::string(operation), target, refusal.rule, refusal.grant,
                    refusal.grant_target});
}

void Gate::deny(const std::string& target, std::string_view operation, const Refusal& refusal) const {
  report(target, operation, refusal);
  throw NetworkFailure{EPERM, refusal.rule};
}

std::optional<Refusal> check_destination(const NetworkPolicy& policy, const Destination& to) {
  auto refusal = check_host(policy.hosts, to);
  if (refusal && refusal->source) {
    const auto reason = policy.denial_reasons.find(refusal->source->entry);
    if (reason != policy.denial_reasons.end()) refusal->rule += " (" + reason->second + ")";
    return refusal;
  }
  if (const RequestVerdict verdict = judge_host(policy.inspection, to);
      verdict.action == RequestVerdict::Action::deny)
    return Refusal{verdict.reason};
  const auto& literal = to.host.address();
  if (literal && refusal && refusal->grant == Grant::host && !literal->is_loopback() &&
      guarded_class(*literal)) {
    refusal->grant = Grant::none;  // No remedy or question should suggest a metadata service.
  }
  if (!refusal && literal) refusal = check_address(policy, to, *literal, own_addresses());
  if (!refusal && (to.host.text() == "localhost" || to.host.text().ends_with(".localhost"))) {
    refusal = check_address(policy, to, Address::from_v4(layout::kLocalhost), {});
  }
  return refusal;
}

std::optional<Refusal> Gate::check(const Destination& to) const {
  if (!check_destination(policy, to)) return std::nullopt;
  events.before_network_refusal();
  return check_destination(policy, to);
}

Gate::Slot Gate::approve(const Destination& to) {
  const auto entry = approved_.insert(approved_.end(), HostPattern::parse(to.text()));
  return {this, [self = shared_from_this(), entry](void*) { self->approved_.erase(entry); }};
}

NetworkPolicy Gate::policy_with_approvals() const {
  NetworkPolicy widened = policy;
  widened.hosts.allowed.insert(widened.hosts.allowed.end(), approved_.begin(), approved_.end());
  return widened;
}

std::optional<ProxyServer> Gate::next_proxy(const Destination& to, Route route) const {
  const auto local = [](ProxyServer::Protocol protocol, std::uint16_t port) {
    return ProxyServer{protocol, {Host(Address::from_v4(layout::kLocalhost)), port}, "", ""};
  };
  if (is_listed(policy.socket_proxy_hosts, to)) {
    ProxyServer proxy = local(ProxyServer::Protocol::http, 0);
    proxy.socket_path = policy.socket_proxy;
    return proxy;
  }
  if (policy.socks_proxy_port && (route == Route::socks || !policy.http_proxy_port)) {
    return local(ProxyServer::Protocol::socks5, *policy.socks_proxy_port);
  }
  if (policy.http_proxy_port) return local(ProxyServer::Protocol::http, *policy.http_proxy_port);
  if (!policy.parent_proxy.unusable.empty() && !policy.parent_proxy.is_bypassed(to)) {
    events.notice(policy.parent_proxy.unusable);
    throw NetworkFailure{EHOSTUNREACH, policy.parent_proxy.unusable};
  }
  return policy.parent_proxy.route(to, route == Route::http_plain);
}

void Gate::set_hosts(HostLists hosts, bool close_refused) {
  policy.hosts = std::move(hosts);
  for (const auto& [to, close] : open_) {
    if (close_refused && check_host(policy.hosts, to)) close();
  }
}

void Gate::set_secret_hosts(const std::vector<Secret>& changed) {
  for (Secret& secret : policy.inspection.secrets) {
    const auto now = std::ranges::find(changed, secret.name, &Secret::name);
    if (now == changed.end()) continue;
    for (const auto& [to, close] : open_) {
      const auto loses_it = [&, &to = to](bool is_tls) {
        return use_of(secret, to, is_tls) == SecretUse::swapped &&
               use_of(*now, to, is_tls) != SecretUse::swapped;
      };
      if (loses_it(true) || loses_it(false)) close();
    }
    secret.hosts = now->hosts;
    secret.clear_text_hosts = now->clear_text_hosts;
  }
}

Gate::Slot Gate::track(const Destination& to, std::function<void()> close) {
  const auto entry = open_.emplace(open_.end(), to, std::move(close));
  return {this, [self = shared_from_this(), entry](void*) { self->open_.erase(entry); }};
}

Gate::Slot Gate::take_slot() {
  if (connections_ >= limits::kConnections) {
    const Refusal refusal{"at most " + std::to_string(limits::kConnections) +
                          " connections may be open at once"};
    report("a new connection", "connect", refusal);
    throw NetworkFailure{EMFILE, refusal.rule};
  }
  ++connections_;
  return {this, [self = shared_from_this()](void*) { --self->connections_; }};
}

}  // namespace cordon
