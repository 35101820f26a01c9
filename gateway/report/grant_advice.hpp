#pragma once

#include "profiles/grants.hpp"

namespace cordon {

/// What would lift one refusal. The audit log stores it beside the record, for `cordon learn` and
/// `cordon violations`.
struct GrantAdvice {
  /// Empty where no grant would help, and for credential stores and protected paths.
  ProfileGrants grants = {};
  /// A run with `--settings` does not read the server's own profile, so a grant there would not help.
  bool ran_with_settings = false;
  /// A glob may hide each file of a folder by itself, so granting the folder would not help.
  bool hidden_by_glob = false;
};

}  // namespace cordon
