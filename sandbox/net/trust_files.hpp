// The files and variables that make the command's programs trust the inspector, and those whom the inspector
// trusts in their place.
#pragma once

#include <map>
#include <string>

#include "cordon/sandbox.hpp"

namespace cordon {

/// The files and folders of authorities that variables name, as they are written.
std::vector<std::string> trust_paths_in(const Environment& environment);

class TrustFiles {
 public:
  /// Reads the system's authorities, and those that the command's variables or the policy name.
  TrustFiles(const Policy& policy, const Command& command);

  /// As PEM. Empty if the machine has none.
  std::string authorities() const { return system_ + added_; }
  /// By path. `ca` is the inspector's certificate.
  std::map<std::string, std::string> files(const std::string& ca) const;
  /// `command` is the same as for the constructor.
  static void set_variables(const Command& command, Environment& environment);

 private:
  /// The real path of the system's bundle.
  std::string system_file_;
  std::string system_;
  std::string added_;
  /// The part of `added_` that Node would have had.
  std::string added_for_node_;
  bool may_run_java_ = false;
};

}  // namespace cordon
