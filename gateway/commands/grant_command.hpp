#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json/writer.hpp"
#include "gateway/commands/profile_target.hpp"
#include "profiles/config.hpp"
#include "profiles/grants.hpp"
#include "sandbox/backend.hpp"

namespace cordon {

/// An entry that has been added to a profile's list, or removed from it.
struct Change {
  std::string key;
  std::string value;
};
using Changes = std::vector<Change>;

json::Value to_json(const Changes& changes);
/// A line for each, under `heading`. Empty if there are none.
std::string to_text(const std::string& heading, const Changes& changes);

/// What `cordon allow` and `cordon revoke` have in common.
struct GrantCommand : ProfileTarget {
  struct Help {
    std::string name;
    std::string summary;
    std::string example;
    /// Comes before a key's name.
    std::string action;
  };

  /// Throws an Error or AlreadyAnswered.
  GrantCommand(const Help& help, const std::vector<std::string>& words);

  /// `bytes` without the entries of `key` that are `grant` in any spelling.
  std::string without(const std::string& bytes, const Key& key, const ProfileGrant& grant) const;
  /// What the server would get for each of `grants` now, as far as its name tells: the flags in the client's
  /// config are not known. `nullopt` where that cannot be said, as for a glob. Empty if another layer is
  /// broken, which it says on stderr.
  std::vector<std::optional<Verdict>> verdicts() const;

  ProfileGrants grants;
  std::vector<SecretOption> secrets;
};

}  // namespace cordon
