#pragma once

#include <string>
#include <vector>

#include "sandbox/linux/kernel/mounts.hpp"

namespace cordon {

/// Changes the mounts of a running sandbox from outside. A process cannot leave a user namespace again, so a
/// short-lived child does the work.
struct MountHelper {
  Fd user_namespace;
  Fd mount_namespace;
  Propagation propagation = Propagation::none;

  /// For each step, why it failed, or nothing.
  std::vector<std::string> apply(const std::vector<MountStep>& steps) const;
};

}  // namespace cordon
