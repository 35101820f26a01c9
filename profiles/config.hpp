#pragma once

#include <string>
#include <vector>

#include "base/environment.hpp"
#include "cordon/policy.hpp"
#include "profiles/layers.hpp"
#include "profiles/secret_rules.hpp"
#include "profiles/settings.hpp"

namespace cordon {

/// The `rule` of a refusal that a right of another tool would have lifted.
inline constexpr std::string_view kToolRightsRule =
    "tools.rights grants it only during the calls of certain tools";

/// Everything that the profiles decide about one launch.
struct Config {
  Folders folders;
  Invocation invocation;
  std::string server;
  /// The name that release 0.1 gave this command, if that was another.
  std::string released_name;
  /// Absolute; empty without `--settings`.
  std::string settings_file;
  /// See `Layers`.
  std::vector<std::string> profile_files;
  FileVersions profile_versions;
  std::map<std::string, std::string> piped_profiles;
  /// Empty if the project has none for this server.
  std::optional<ProjectPolicy> project_policy;
  /// The URIs of the client's roots, and whether the settings depend on them.
  std::vector<std::string> roots;
  bool follows_roots = false;
  /// Paths that the launcher was found to need. See `place_project_dependencies`.
  std::vector<std::string> launcher_reads;
  /// All layers, as they are written and with their variables expanded.
  Settings written;
  Settings settings;
  /// Its allowed hosts include `network.startupDomains`.
  Policy policy;
  /// The server's environment, and the names of the variables that were removed from it.
  Environment environment;
  std::vector<std::string> withheld;
  /// Their variables are not in `environment`, and `policy` does not have them yet. See masking.hpp.
  std::vector<SecretRule> secrets;
  std::vector<std::string> notices;
  /// The notices which say that the boundary is weaker than the user may think. They reach the client too.
  std::vector<std::string> weakenings;

  bool can_save_grants() const { return !piped_profiles.contains(users_file()); }
  /// Where the user's grants go.
  std::string users_file() const {
    return settings_file.empty() ? folders.profile_of(server) : settings_file;
  }
};

/// Writes only to Cordon's own folders. `words` is the command, or the words of its shell string. Throws an
/// Error.
Config configure(const PolicyChoice& choice, const std::vector<std::string>& words,
                 const Environment& environment);

// These two give the same server's `Config` after a change. Before the server is launched anew with it, it
// needs `place_project_dependencies`. They throw an Error.
Config with_profiles_reread(Config config, const PolicyChoice& choice, const Environment& environment);
Config with_roots(Config config, std::vector<std::string> uris, const PolicyChoice& choice,
                  const Environment& environment);

/// Creates the server's kept folders and private home. Throws an Error.
void make_own_folders(const FilesystemPolicy& files);

/// Throws an Error for an entry that still has a variable in it.
std::vector<HostPattern> host_patterns(const Settings::List& hosts);

}  // namespace cordon
