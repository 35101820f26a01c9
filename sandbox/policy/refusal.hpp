#pragma once

#include <optional>
#include <string>

#include "cordon/events.hpp"

namespace cordon {

/// Where a rule comes from. Code decides by `kind`; the label is only for people.
struct RuleSource {
  enum class Kind {
    // The lists of a Policy.
    deny_read,
    allow_read,
    allow_write,
    deny_write,
    allow_protected,
    allow_socket,
    deny_host,
    // Rules that Cordon adds.
    secret_file,
    protected_name,
    own_file,
    /// Hidden where no mount keeps it out of view. The entry says what it is.
    out_of_view,
    /// The entry is a folder on PATH.
    program_folder,
    unsearchable_folder,
    private_folder,
    /// What a private home hides.
    users_folder,
    env_file,
    /// What a private home leaves in view without a grant. The entry says what it is.
    shown_in_private_home,
    provided_by_sandbox,
    installation,
  };
  Kind kind = Kind::deny_read;
  /// The list's entry as it was written, or the protected name.
  std::string entry = {};

  /// Whether it hides what it matches, whatever is granted.
  bool is_absolute() const { return kind == Kind::secret_file || kind == Kind::out_of_view; }
  /// As in "filesystem.denyRead: ~/.ssh".
  std::string label() const;
};

/// Why something is not allowed.
struct Refusal {
  /// The `rule` of the violation.
  std::string rule;
  Grant grant = Grant::none;
  /// `nullopt` when the cause is a missing grant, or a check that belongs to no rule.
  std::optional<RuleSource> source = {};
  /// See `Violation::grant_target`.
  std::string grant_target = {};

  static Refusal by(const RuleSource& source, Grant grant = Grant::none) {
    if (source.is_absolute()) grant = Grant::none;
    return {.rule = source.label(), .grant = grant, .source = source};
  }
  /// Whether a write is refused only because no `allow_write` entry covers it.
  bool lacks_write_grant() const { return grant == Grant::write || grant == Grant::write_folder; }
};

}  // namespace cordon
