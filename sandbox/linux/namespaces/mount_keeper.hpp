#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/watch.hpp"
#include "cordon/events.hpp"
#include "cordon/policy.hpp"
#include "sandbox/linux/namespaces/mount_helper.hpp"
#include "sandbox/linux/namespaces/watch_budget.hpp"
#include "sandbox/linux/outside/home_storage.hpp"
#include "sandbox/linux/outside/host_mounts.hpp"
#include "sandbox/plan/mount_plan.hpp"
#include "sandbox/plan/screened_files.hpp"

namespace cordon {

/// Keeps the sandbox's mounts in step with the host. The kernel removes a mount when the host replaces the
/// file under it, and a path that was missing at launch has none. This works from outside, so init needs no
/// right to mount.
class MountKeeper {
 public:
  /// Which file each watched path names: its inode number, and its creation time, since inode numbers are
  /// reused.
  using Identities = std::map<std::string, std::array<std::uint64_t, 3>>;
  static Identities identify(const Survey& survey);

  /// `at_launch` shows which files were replaced between the first mounts and the first watches. `home` may
  /// be null.
  MountKeeper(Loop& loop, const Survey& survey, MountPlanner& planner, size_t depth, WatchBudget budget,
              MountHelper helper, HomeStorage* home, ScreenedFiles& screened, const Identities& at_launch,
              const SandboxEvents& events);
  MountKeeper(const MountKeeper&) = delete;
  MountKeeper& operator=(const MountKeeper&) = delete;
  ~MountKeeper();

  /// Applies what the host has mounted and unmounted by now. This also happens by itself.
  void follow_host_mounts();

  /// Brings the mounts on the way to `path` up to date with the rules.
  void reconcile(const std::string& path);
  /// For entries that have been created, removed or renamed where the sandbox has only a stand-in for their
  /// folder.
  void renew(const std::vector<std::string>& paths);
  /// Judges the screened files again that have changed by now. This also happens by itself.
  void follow_screened_files();
  /// For a path in `Survey::replacements`. It renews the mount first, if that is needed.
  bool shows_replacement(const std::string& path);
  /// Gives a hidden folder an empty stand-in, so that a walk along a path gets to what is in it.
  void add_stand_in(const std::string& folder);

  /// For when the survey has been replaced. Returns why some mount could not be made, or nothing. Throws an
  /// Error if it has changed nothing.
  [[nodiscard]] std::string follow_new_rules(const Screening& screening);
  /// For when the survey from before has been put back after that Error.
  void keep_rules() { watch_rules(); }
  bool has_shadowed_folders() const { return helper_.has_shadowed_folders(); }

 private:
  using Sites = std::map<std::string, MountSite>;

  /// Returns what the read globs match now.
  Sites watch_rules();
  void watch_folder(const std::string& folder);
  /// `done` has the folders that need no second look.
  void watch_ancestors(const std::string& path, PathSet& done);
  void watch_for_globs(const std::string& path, FileType type, Sites& found);
  void read_events();
  void on_new_entry(const std::string& path);
  void find_sites_under(const std::string& path, Sites& found);
  void apply(const Sites& sites);
  struct Failure {
    MountStep step;
    std::string reason;
  };
  std::vector<Failure> carry_out(std::vector<MountStep> steps);

  Loop& loop_;
  const Survey& survey_;
  MountPlanner& planner_;
  size_t depth_;
  MountHelper helper_;
  HomeStorage* home_;
  ScreenedFiles& screened_;
  const SandboxEvents& events_;
  RuleList globs_;
  /// For each base of a glob, how many components long the deepest path is that is watched for it.
  std::map<std::string, size_t> glob_bases_;
  Identities replaced_files_;
  Fd inotify_;
  std::optional<Watch> watch_;
  std::map<int, std::string> folders_;
  WatchBudget budget_;
  bool warned_ = false;
  HostMountChanges host_mounts_;
  HostMountWatch host_mount_watch_;
};

}  // namespace cordon
