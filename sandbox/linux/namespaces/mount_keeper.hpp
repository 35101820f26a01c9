#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/watch.hpp"
#include "cordon/events.hpp"
#include "sandbox/plan/mount_plan.hpp"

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

  /// `at_launch` shows which files were replaced between the first mounts and the first watches.
  MountKeeper(Loop& loop, const Survey& survey, MountPlanner& planner, size_t depth, Fd user_namespace,
              Fd mount_namespace, const Identities& at_launch, const SandboxEvents& events);

  /// Brings the mounts on the way to `path` up to date with the rules.
  void reconcile(const std::string& path);

 private:
  using Sites = std::map<std::string, MountSite>;

  void watch_folder(const std::string& folder);
  void watch_ancestors(const std::string& path);
  void watch_for_globs(const std::string& path, FileType type, Sites& found);
  void read_events();
  void on_new_entry(const std::string& path);
  void apply(const Sites& sites);

  Loop& loop_;
  const Survey& survey_;
  MountPlanner& planner_;
  size_t depth_;
  Fd user_namespace_;
  Fd mount_namespace_;
  const SandboxEvents& events_;
  std::vector<PathPattern> globs_;
  std::set<std::string> glob_bases_;
  Fd inotify_;
  std::optional<Watch> watch_;
  std::map<int, std::string> folders_;
  bool warned_ = false;
};

}  // namespace cordon
