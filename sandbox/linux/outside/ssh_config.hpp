#pragma once

#include <map>
#include <string>

namespace cordon {

/// The texts of root's files that /etc/ssh/ssh_config includes, by real path. ssh refuses to start unless
/// each belongs to root or to the user, and in a user namespace root's files appear as nobody's. A copy is
/// the user's. Empty for root, who keeps its id.
std::map<std::string, std::string> included_ssh_configs();

}  // namespace cordon
