#pragma once

#include <string>
#include <vector>

#include "base/environment.hpp"
#include "cordon/policy.hpp"
#include "profiles/layers.hpp"
#include "profiles/settings.hpp"

namespace cordon {

/// Everything that the profiles decide about one launch.
struct Config {
  Folders folders;
  Invocation invocation;
  std::string server;
  /// Absolute; empty without `--settings`.
  std::string settings_file;
  /// All layers, with their variables expanded.
  Settings settings;
  /// Its allowed hosts include `network.startupDomains`.
  Policy policy;
  /// The server's environment, and the names of the variables that were removed from it.
  Environment environment;
  std::vector<std::string> withheld;
  std::vector<std::string> notices;
  /// The notices which say that the boundary is weaker than the user may think. They reach the client too.
  std::vector<std::string> weakenings;

  /// Where the user's grants go.
  std::string users_file() const {
    return settings_file.empty() ? folders.profile_of(server) : settings_file;
  }
};

/// Writes only to Cordon's own folders. `words` is the command, or the words of its shell string. Throws an
/// Error.
Config configure(const PolicyChoice& choice, const std::vector<std::string>& words,
                 const Environment& environment);

/// Throws an Error for an entry that still has a variable in it.
std::vector<HostPattern> host_patterns(const Settings::List& hosts);

}  // namespace cordon
