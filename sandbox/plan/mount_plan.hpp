#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandbox/plan/survey.hpp"

namespace cordon {

struct MountStep {
  enum class Kind {
    read_only,  ///< A read-only bind mount of the host's file or tree.
    writable,   ///< The same, writable.
    cover,      ///< An empty, unreadable file or folder that hides the host's.
    scaffold,   ///< A read-only tmpfs that only holds mount points.
    scratch,    ///< A private, writable tmpfs.
    device,     ///< The host's device `text`.
    terminals,  ///< A private devpts.
    processes,  ///< The sandbox's /proc.
    generated,  ///< A read-only file that holds `text`.
    home,       ///< A writable bind mount of `text`, which is in the private home's storage.
    stand_in,   ///< An empty folder in a tmpfs or the private home, and no mount.
    unmount,    ///< Removes what is mounted there, unless the host has the same.
    symlink,    ///< A symlink to `text`.
  };

  Kind kind = Kind::read_only;
  std::string path;
  bool is_folder = true;
  std::string text = {};
  /// Set when the mount point is not the host's, and must first be created in this tmpfs or private home. An
  /// unmount then removes it.
  std::string parent_tmpfs = {};
  bool parent_is_read_only = false;
  /// For a mount of the host's that the kernel may have brought in already. Then only its flags are set.
  bool unless_present = false;
  /// For a cover: its list, which has only mount points, can be read.
  bool is_listable = false;
  /// For a `home` mount.
  bool is_read_only = false;
  /// For a generated file.
  bool is_executable = false;
  /// It goes over what is there, at one stroke with the steps under it, so no cover is ever missing.
  bool replaces = false;
};

std::string_view name_of(MountStep::Kind kind);

struct MountExtras {
  /// The terminal that the command inherits, to appear as /dev/console.
  std::string terminal;
  std::map<std::string, std::string> generated_files;
  bool own_proc = true;
  /// Make the folders above a read-only path mount points too, so that they cannot be renamed.
  bool pin_folders = false;
  /// If set, only these folders of the private home are writable. Without the broker, nothing else could keep
  /// a `~/report.txt` out of it.
  std::optional<std::vector<std::string>> writable_in_home = {};
};

/// A place where the host has mounted or unmounted something, or both.
struct HostMountChange {
  std::string point;
  /// Of what is there now.
  FileType type = FileType::missing;
  bool was_unmounted = false;
  /// What is there now shows a hidden or denied path under a name that no rule has.
  bool must_be_covered = false;
};

/// Turns a survey into mounts, parents first. Pure: it never asks the file system.
class MountPlanner {
 public:
  MountPlanner(const Survey& survey, MountExtras extras) : survey_(survey), extras_(std::move(extras)) {}

  std::vector<MountStep> plan();
  /// The mounts for `sites`, given those planned so far.
  std::vector<MountStep> extend(const std::map<std::string, MountSite>& sites);
  /// For when the survey has been replaced. `sites` must include `mount_points`. It only mounts over: a
  /// folder that was unmounted while in use would lose the covers in it. Throws an Error, and changes
  /// nothing, if one of the sandbox's own file systems would go out of view.
  std::vector<MountStep> replan(const std::map<std::string, MountSite>& sites);
  /// For a step of the last `replan` that `replaces`, and has failed.
  void undo(const std::string& path);
  /// The paths of the mounts that show or hide a file of the host's.
  std::vector<std::string> mount_points() const;
  bool has_generated_file(const std::string& path) const;
  bool shows_hosts_file(const std::string& path) const;
  /// For when the host has replaced `path`, upon which the kernel removed the mounts at and under it.
  void forget(const std::string& path);
  /// The bind mounts at and under `path`.
  std::vector<std::string> bind_mounts_under(const std::string& path) const;
  /// For when the gateway has changed `path` for the command. The steps come with those of the next `extend`.
  void drop(const std::string& path, bool is_gone);
  /// Forgets the mounts at and under the point too. The steps come with those of the next `extend`.
  void follow(const HostMountChange& change);

 private:
  using Mounts = std::map<std::string, MountStep::Kind>;
  Mounts::const_iterator mount_containing(std::string path) const;
  MountStep::Kind kind_for(const std::string& path, FileType type) const;
  void add(MountStep step);
  void add_site(const std::string& path, const MountSite& site);
  void pin_folders_above(const std::string& path);
  void add_own_file_systems();
  void add_home();
  void add_generated_files();
  void add_symlinks_and_working_directory();
  void erase_within(const std::string& path);

  const Survey& survey_;
  MountExtras extras_;
  Mounts mounts_;
  Mounts before_replan_;
  bool is_replanning_ = false;
  /// Those of `HostMountChange::must_be_covered`.
  PathSet covered_points_;
  std::vector<MountStep> steps_;
};

}  // namespace cordon
