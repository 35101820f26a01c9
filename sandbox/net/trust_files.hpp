// The files and variables that make the command's programs trust the inspector, and those whom the inspector
// trusts in their place.
#pragma once

#include <map>
#include <string>

#include "cordon/environment.hpp"
#include "cordon/policy.hpp"

namespace cordon {

class TrustFiles {
 public:
  /// Reads the system's authorities, and those that the command's variables or the policy name.
  TrustFiles(const Policy& policy, const Environment& environment);

  /// As PEM. Empty if the machine has none.
  std::string authorities() const { return system_ + added_; }
  /// By path. `ca` is the inspector's certificate.
  std::map<std::string, std::string> files(const std::string& ca) const;
  static void set_variables(Environment& environment);

 private:
  /// The real path of the system's bundle.
  std::string system_file_;
  std::string system_;
  std::string added_;
  /// The part of `added_` that Node would have had.
  std::string added_for_node_;
};

}  // namespace cordon
