#include "sandbox/policy/network_rules.hpp"

#include <algorithm>

#include "sandbox/policy/address.hpp"

namespace cordon {
namespace {

template <typename Test>
const HostPattern* first_where(const std::vector<HostPattern>& patterns, Test test) {
  const auto found = std::find_if(patterns.begin(), patterns.end(), test);
  return found == patterns.end() ? nullptr : &*found;
}

Refusal denied_by(const HostPattern& pattern) {
  return Refusal::by({RuleSource::Kind::deny_host, pattern.text()});
}

Refusal unlisted() {
  return {"not in network.allowedDomains", Grant::host};
}

const HostPattern* listing_address(const std::vector<HostPattern>& patterns, const Address& address,
                                   std::uint16_t port) {
  const Destination literal{Host(address), port};
  return first_where(patterns,
                     [&](const auto& pattern) { return !pattern.is_wildcard() && pattern.matches(literal); });
}

}  // namespace

bool is_listed(const std::vector<HostPattern>& patterns, const Destination& to) {
  return std::ranges::any_of(patterns, [&](const HostPattern& pattern) { return pattern.matches(to); });
}

std::optional<Refusal> check_host(const HostLists& hosts, const Destination& to) {
  const auto matches = [&](const HostPattern& pattern) { return pattern.matches(to); };
  if (const auto* denied = first_where(hosts.denied, matches)) return denied_by(*denied);
  if (!is_listed(hosts.allowed, to)) return unlisted();
  return std::nullopt;
}

std::optional<Refusal> check_address(const NetworkPolicy& policy, const Destination& to,
                                     const Address& address, const std::vector<Address>& own) {
  for (const Address& form : {address, address.embedded_v4().value_or(address)}) {
    if (const auto* denied = listing_address(policy.hosts.denied, form, to.port)) return denied_by(*denied);
  }
  if (listing_address(policy.hosts.allowed, address, to.port) != nullptr) return std::nullopt;

  // An address that was dialled directly gets here only through `*`. Listing an address would allow it, but
  // that is suggested for loopback alone, and never for a metadata service.
  const bool direct = to.host.address() || to.host.is_localhost();
  const auto refuse = [&](std::string_view what) {
    Refusal refusal{(direct ? "is " : "resolved to ") + std::string(what) +
                    ", which network.allowedDomains must list by address"};
    if (address.is_loopback()) refusal.grant = Grant::host;
    if (address.is_loopback() && !direct) refusal.grant_target = Destination{Host(address), to.port}.text();
    return refusal;
  };
  if (const auto guarded = guarded_class(address)) return refuse(*guarded);
  if (std::any_of(own.begin(), own.end(),
                  [&](const Address& mine) { return AddressRange{mine}.contains(address); })) {
    return refuse("an address of this machine");
  }
  const auto& ranges = policy.denied_addresses;
  if (std::any_of(ranges.begin(), ranges.end(), [&](const auto& range) { return range.contains(address); })) {
    return refuse("an address in network.deniedResolvedAddresses");
  }
  return std::nullopt;
}

Host without_service_labels(const Host& name) {
  std::string_view text = name.text();
  while (text.starts_with('_') && text.find('.') != std::string_view::npos)
    text.remove_prefix(text.find('.') + 1);
  return Host::parse(text).value_or(name);
}

std::optional<Refusal> check_lookup(const HostLists& hosts, const Host& name) {
  const Host owner = without_service_labels(name);
  const auto matches = [&](const HostPattern& pattern) {
    return pattern.matches_host(name) || pattern.matches_host(owner);
  };
  const auto* denied =
      first_where(hosts.denied, [&](const auto& pattern) { return !pattern.has_port() && matches(pattern); });
  if (denied != nullptr) return denied_by(*denied);
  if (first_where(hosts.allowed, matches) == nullptr) return unlisted();
  return std::nullopt;
}

bool is_under_localhost(const Host& host) {
  return host.is_localhost() || host.text().ends_with(".localhost");
}

bool is_allowed_by_wildcard(const HostLists& hosts, const Host& name) {
  const auto allows = [&](const auto& pattern) {
    return pattern.is_wildcard() && pattern.matches_host(name);
  };
  return first_where(hosts.allowed, allows) != nullptr && !check_lookup(hosts, name);
}

bool lists_address(const HostLists& hosts, const Address& address) {
  const Host host(address);
  const auto lists = [&](const auto& pattern) {
    return !pattern.is_wildcard() && pattern.matches_host(host);
  };
  return first_where(hosts.allowed, lists) != nullptr || first_where(hosts.denied, lists) != nullptr;
}

}  // namespace cordon
