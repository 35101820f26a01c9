// The survey applies a policy to the host's files as they are at launch, in three steps: it resolves the
// rules (rule_resolver), searches for the files that they catch (file_search), and lists where mounts may be
// needed. It changes nothing.
#pragma once

#include <map>

#include "base/mount_table.hpp"
#include "base/trace.hpp"
#include "cordon/policy.hpp"
#include "sandbox/policy/file_rules.hpp"

namespace cordon {

/// A real path that may need a mount of its own. MountPlanner decides whether it does.
struct MountSite {
  FileType type = FileType::missing;
  /// It is bound in even where a private folder, such as /tmp, would mask it.
  bool keep_visible = false;
  /// It is mounted again when the host creates or replaces it.
  bool watched = false;
  /// A folder that holds a mount which nothing can be mounted over. It becomes a tmpfs, and its other entries
  /// are sites of their own.
  bool is_rebuilt = false;
  /// A hidden folder that the sandbox needs an empty stand-in for, because a grant will be created in it.
  bool needs_stand_in = false;
};

/// What a private home needs besides rules and mount sites.
struct HomePlan {
  /// See `PrivateHome::storage`. Empty if the command gets no copy of its own.
  std::string storage;
  /// By path. See git_identity.hpp.
  std::map<std::string, std::string> git_files = {};
  /// They lead programs to the user's folders, and without them programs use the private home.
  std::vector<std::string> dropped_variables = {};

  std::string copy() const { return storage + "/home"; }
};

struct Survey {
  FileRules rules;
  std::map<std::string, MountSite> sites;
  /// Symlinks on the way to granted paths. They are recreated where a mount masks them.
  std::vector<Symlink> symlinks;
  /// The paths that are mounted writable.
  PathSet writable_roots;
  std::string working_directory;
  std::string temp_folder;
  MountTable host_mounts = {};
  /// The rules that cannot be applied, in words for the user.
  std::vector<std::string> notices;
  /// What makes the boundary weaker than usual.
  std::vector<std::string> weakenings = {};
  HomePlan home_plan = {};
  /// Granted device nodes and folders of them.
  std::map<std::string, FileType> devices = {};
  /// The texts of `FilesystemPolicy::secret_files`, by real path.
  std::map<std::string, std::string> replacements = {};
};

struct SurveyOptions {
  /// Programs that must start even if the home folder is hidden.
  std::vector<std::string> programs;
  std::string search_path;
  bool brokered = true;
  /// The files that the back end mounts over.
  std::vector<std::string> generated_files = {};
  /// The command's.
  Environment environment = {};
  std::vector<std::string> arguments = {};
  /// What earlier rules let the command write. It may have left symlinks there.
  PathSet formerly_writable = {};
  /// Without mounts the broker holds every rule, so nothing has to be found for a cover.
  bool has_mounts = true;
};

/// The weakening for a site that is a silent mount.
std::string no_mount_notice(const std::string& point);

Survey survey_host(const Policy& policy, const SurveyOptions& options);

}  // namespace cordon
