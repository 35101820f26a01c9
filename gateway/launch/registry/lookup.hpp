#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profiles/variables.hpp"
#include "sandbox/plan/writable_folders.hpp"

namespace cordon {

/// One search for registries: what it may believe, and what it has found.
class Lookup {
 public:
  explicit Lookup(const RegistryQuestion& asked);

  /// Whether `path` lies in the project or in a folder that is granted for writing, or is reached through
  /// one.
  bool is_in_servers_reach(const std::string& path) const;
  /// Keeps the server from changing `path`, where a grant of the whole home folder would let it.
  void protect(const std::string& path);
  /// A configuration file's text. Empty if it is missing, or if the server could have written it.
  std::string read(const std::string& path);
  /// The values of the launcher's options with these names, which are separated by spaces.
  std::vector<std::string> options(std::string_view names) const;
  void add_setting(const std::string& key, const std::string& value, const std::string& name = {});
  /// Puts the stand-in for a hidden file where the launcher can read it, and gives its path.
  std::string publish(const std::string& name, const std::string& text);
  /// The launcher tries this file, and does as well without. The server's attempts are still reported.
  void expect_attempt(const std::string& path);

  const RegistryQuestion& question;
  /// The user's environment with the command's own assignments, and the part of it that the server gets.
  Environment environment;
  Environment passed_environment;
  Registries found;

 private:
  WritableFolders project_folders_;
  WritableFolders grants_spanning_home_;
};

void find_npm_registries(Lookup& lookup);
void find_python_indexes(Lookup& lookup);

}  // namespace cordon
