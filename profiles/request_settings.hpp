// From the keys about HTTP requests to the sandbox's `Inspection`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cordon/policy.hpp"
#include "profiles/folders.hpp"
#include "profiles/settings.hpp"

namespace cordon {

// These throw an Error for a bad entry of the lists from `network.allowRead` to `network.denyWrite`.
void require_request_grant(std::string_view entry);
void require_request_restriction(std::string_view entry);

/// The hosts that those lists name, and that therefore need no entry in `network.allowedDomains`.
std::vector<Entry<std::string>> hosts_of_request_rules(const Settings::RequestRules& rules);

/// All but the secrets. Throws an Error.
void apply_request_settings(const Settings::Network& settings, const Folders& folders, Policy& policy);

}  // namespace cordon
