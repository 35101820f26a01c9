// Turns a policy's entries, as users write them, into rules over real paths. It follows the symlinks in those
// entries, but lists no folder.
#pragma once

#include "sandbox/plan/mount_table.hpp"
#include "sandbox/plan/survey.hpp"

namespace cordon {

/// A real path that a rule is about.
struct RulePath {
  enum class Role {
    hidden,
    /// Denied or protected for writing.
    write_denied,
    granted,
    /// Not granted by the user, but the command cannot do without it.
    needed,
  };
  Role role;
  std::string path;
  FileType type;
};

/// One entry of a policy: a resolved path, and a glob below it that may be empty.
struct ResolvedEntry {
  Trace base;
  std::string glob;
  RuleSource source;

  FileRule rule() const { return {PathPattern(base.real, glob), source}; }
};

struct ResolvedPolicy {
  FileRules rules;
  std::vector<RulePath> paths;
  /// Those on the way to granted and needed paths.
  std::vector<Symlink> symlinks;
  std::vector<std::string> writable_roots;
  /// Where the write grants lead, except those that a server could have redirected.
  std::vector<std::string> granted_folders;
  std::string home;
  std::string working_directory;
  std::string temp_folder;
  std::vector<std::string> notices;
  MountTable host_mounts;

  using DenyList = std::vector<FileRule> FileRules::*;
  /// Adds the entry to `list`, once for each place where the host has mounted its path.
  void deny(DenyList list, const ResolvedEntry& entry);
};

/// Throws an Error for an entry that is no valid rule.
ResolvedPolicy resolve_rules(const Policy& policy, const SurveyOptions& options);

}  // namespace cordon
