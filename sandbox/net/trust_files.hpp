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
  const std::string& authorities() const;
  /// By path. `ca` is the inspector's certificate. All else is ready before, since a launch waits for that.
  std::map<std::string, std::string> with_inspectors(const std::string& ca) &&;
  /// `command` is the same as for the constructor.
  static void set_variables(const Command& command, Environment& environment);

 private:
  std::map<std::string, std::string> files_;
};

}  // namespace cordon
