#pragma once

#include <sys/stat.h>

#include <memory>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "sandbox/linux/broker/call.hpp"
#include "sandbox/policy/file_rules.hpp"

namespace cordon {

/// Where a caller's path leads. The broker acts through the descriptors, so what it checked is what it
/// changes.
struct Location {
  /// The folder that holds `name`. Empty when the path named a descriptor.
  Fd folder;
  std::string name;
  bool has_trailing_slash = false;
  /// An O_PATH handle. Empty when nothing is there.
  Fd target;
  /// The target's, or else the folder's.
  struct stat status {};
  /// As the rules have it, and without symlinks. Not absolute for pipes and sockets, which have no name.
  std::string path;
  /// Only where there are no mounts is it other than the host; see `PathMap`.
  Owner owner = Owner::host;
  /// The whole path as it was just before each symlink in it was resolved.
  std::vector<std::string> aliases;
  /// An errno if the walk failed before it reached the folder.
  int error = 0;
  /// Set by a handler that has the gateway make the change; see host_changes.hpp.
  bool is_changed_on_host = false;
  /// The walk began in a shadowed folder, or followed the `PathMap`, so the kernel's own could end elsewhere.
  bool is_rebased = false;
  /// The target's, or else the folder's. 0 until `Guard` has needed it.
  mutable std::uint64_t mount_id = 0;

  FileType type() const { return target ? type_from_mode(status.st_mode) : FileType::missing; }
  bool is_dot() const { return name == "." || name == ".."; }
  /// `name` for a call relative to `folder`; the kernel gives the slash its meaning.
  std::string entry() const { return has_trailing_slash ? name + "/" : name; }
};

enum class Follow {
  yes,
  no,    ///< A symlink at the end is not followed, unless a slash comes after it.
  never  ///< For calls that make or remove the name itself.
};

/// Of the mount that holds `path`, which may be empty for `folder` itself.
std::uint64_t mount_id_of(int folder, const std::string& path);

/// For a location with a target. Any mount of procfs has the broker's own memory in it.
bool is_in_any_procfs(const Location& location);

/// Resolves paths as the kernel would for the caller. The broker cannot just open them, because /proc/self
/// would then mean the broker. Constructing one changes the working directory; see `magic_path`.
class Resolver {
 public:
  Resolver(int proc, bool callers_may_chroot, std::shared_ptr<const FileRules> rules);
  void set_rules(std::shared_ptr<const FileRules> rules) { rules_ = std::move(rules); }

  /// With `in_root`, `folder` stands for "/", as under RESOLVE_IN_ROOT.
  Location locate(const Call& call, int folder, const std::string& path, Follow follow,
                  bool in_root = false) const;
  /// A faster `locate`, which gives nothing for a path with a symlink or ".." in it, or that the `PathMap`
  /// has. The result has only a `path`, and a `target` or an `error`.
  std::optional<Location> locate_simple(const Call& call, int folder, const std::string& path) const;

  enum class Rebased { no, yes, is_out_of_view };
  /// If a change of the rules has mounted something over `folder`, opens it anew there.
  Rebased rebase(Fd& folder) const;
  /// See `control::LiveRules`.
  bool has_shadowed_folders = false;

  Location locate_descriptor(Fd fd) const;
  bool is_in_proc(const Location& location) const { return location.status.st_dev == proc_status_.st_dev; }
  /// For a path that the broker has just opened under /proc. False if it is in the folder of a process that
  /// is not the command's.
  bool is_commands_or_shared(const Call& call, const std::string& path) const;

 private:
  class Walk;

  int proc_;
  struct stat proc_status_ {};
  bool callers_may_chroot_;
  std::shared_ptr<const FileRules> rules_;
};

}  // namespace cordon
