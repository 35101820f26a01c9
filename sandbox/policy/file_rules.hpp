#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/trace.hpp"
#include "cordon/policy.hpp"
#include "sandbox/policy/git_config.hpp"
#include "sandbox/policy/home_rules.hpp"
#include "sandbox/policy/path_map.hpp"
#include "sandbox/policy/rule_list.hpp"

namespace cordon {

/// A policy's file rules over real paths, and the ways to match them. Nothing here asks the file system.
/// To decide whether an access is allowed, use `check_access`.
struct FileRules {
  RuleList deny_read;
  RuleList allow_read;
  /// Readable without an `allow_read` entry, as a write grant is. These lose a tie with `deny_read`.
  RuleList implied_read;
  RuleList allow_write;
  RuleList deny_write;
  RuleList protect;
  /// Exceptions to `protect`, and to no other list.
  RuleList allow_protected;
  RuleList allow_socket;
  /// Places on the way to a hidden, denied or protected path where no symlink may be made or removed.
  RuleList pinned_symlinks;
  /// Symlinks in hidden folders that lead to something granted, and may therefore be followed.
  std::vector<std::string> passable_symlinks;
  /// The private folders that end with the sandbox.
  std::vector<std::string> private_folders;
  /// The private folders that are on the host, and are kept between runs. No write rule applies in them.
  std::vector<std::string> kept_folders;
  /// Where a server may put a protected name, besides `allow_protected`: the private folders of any sandbox,
  /// under all their names.
  RuleList unprotected_folders;
  HomeRules private_home;
  /// Only `check_access` heeds it, so the mounts are planned for every grant.
  SuspendedGrants suspended;

  /// For `~` in git's settings.
  std::string home;
  /// The relative paths in the user's own git settings, which apply in every repository.
  std::vector<GitPath> user_git_paths;
  PathMap path_map;

  /// Keeps the command from changing where the path that was traced leads.
  void pin_way_to(const Trace& trace, const RuleSource& source);

  using Match = RuleList::Match;

  /// The `deny_read` entry that covers `path`. The deepest match wins, and on a tie `allow_read` does.
  /// Nothing wins over a secret file.
  std::optional<Match> read_denied_by(const Components& path) const;
  /// The rule that hides the host's file at `path`: that entry, or one of the private home.
  std::optional<Match> hidden_by(const Components& path, FileType type = FileType::folder) const;
  /// Whether `path` is in a folder that the sandbox has only a stand-in for, so that only the gateway can
  /// create, remove or rename it.
  bool is_changed_on_host(std::string_view path) const;
  /// The `deny_write` entry or protected name that covers `path`.
  std::optional<Match> write_denied_by(const Components& path, FileType type) const;
  /// The globs that affect what is hidden.
  RuleList read_globs() const;
  /// Whether `path` would be hidden but for a glob that grants it.
  bool is_reopened_by_glob(const Components& path) const;
  /// Whether some rule could deny an entry called `name` inside a folder that is itself allowed.
  bool has_rule_for_name(std::string_view name) const;
  bool allows_socket(std::string_view path) const;
  bool is_suspended(const FileRule& rule) const;
  /// The rules that decide whether `path` is hidden or granted, without those for which `is_left_out` holds.
  FileRules rules_for(const Components& path, const std::function<bool(const FileRule&)>& is_left_out) const;
};

/// Packages often ship an editor's settings by accident, so most protected names are allowed under this name.
inline constexpr std::string_view kNodeModules = "node_modules";

}  // namespace cordon
