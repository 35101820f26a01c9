#pragma once

// The variables and /etc files that point the command at the sandbox's own proxy, DNS server and TMPDIR.

#include <map>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "cordon/policy.hpp"

namespace cordon {

/// `environment` as NAME=value, without the host's proxy settings and with the sandbox's own.
std::vector<std::string> sandbox_environment(Environment environment, const std::string& temp_folder,
                                             bool proxy_variables, bool proxy_is_only_way);

/// The files that the sandbox has in place of the host's, by path. `home` is the command's $HOME.
std::map<std::string, std::string> generated_files(const Policy& policy, const std::string& home,
                                                   bool has_namespaces = true);

}  // namespace cordon
