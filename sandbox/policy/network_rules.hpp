#pragma once

// The decisions about hosts and addresses, for `connect`, both proxies and DNS. `nullopt` means allowed.

#include <optional>
#include <vector>

#include "cordon/policy.hpp"
#include "sandbox/policy/refusal.hpp"

namespace cordon {

bool is_listed(const std::vector<HostPattern>& patterns, const Destination& to);

/// Why the lists refuse this destination, before any DNS look-up.
[[nodiscard]] std::optional<Refusal> check_host(const HostLists& hosts, const Destination& to);

/// Why an allowed destination may not be reached at `address`. `own` holds this machine's addresses.
[[nodiscard]] std::optional<Refusal> check_address(const NetworkPolicy& policy, const Destination& to,
                                                   const Address& address, const std::vector<Address>& own);

/// Why a DNS query for `name` may not leave the machine. Service labels such as `_sip._tcp` do not count.
[[nodiscard]] std::optional<Refusal> check_lookup(const HostLists& hosts, const Host& name);
Host without_service_labels(const Host& name);

/// `localhost` in any spelling, or a name under it. No name server is asked for these.
bool is_under_localhost(const Host& host);
/// Whether `*` or `*.suffix` allows the name on some port, so that the program chose it and not the user.
bool is_allowed_by_wildcard(const HostLists& hosts, const Host& name);
/// Whether either list has this very address, on any port.
bool lists_address(const HostLists& hosts, const Address& address);

}  // namespace cordon
