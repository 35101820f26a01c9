#pragma once

// The user's name and group inside the sandbox, which cannot reach the daemon of SSSD, LDAP or systemd.

#include <map>
#include <string>
#include <string_view>

#include "cordon/policy.hpp"

namespace cordon {

/// /etc/passwd and /etc/group, by path, where the host's file lacks an id that occurs in the sandbox. Under a
/// private home the user's entry has `home`, since Java and ssh go by the entry and not by $HOME.
std::map<std::string, std::string> account_files(const Policy& policy, const std::string& home);

/// A line of the host's nsswitch.conf as the sandbox needs it. One about accounts reads the files first, and
/// asks a daemon only if `policy` allows some socket.
std::string with_local_accounts(std::string_view line, const Policy& policy);

}  // namespace cordon
