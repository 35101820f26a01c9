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

/// The kernel drops a mount when the host replaces the file under it, and a path that was missing at launch
/// has none. This watches the host and mounts again. It works from outside, so that init keeps no such right.
class MountKeeper {
 public:
  /// Which file each watched path names: its inode number, and its time of birth since numbers are reused.
  using Identities = std::map<std::string, std::array<std::uint64_t, 3>>;
  static Identities identify(const Survey& survey);

  /// The command runs before the watches are set. `at_launch` shows what was replaced meanwhile.
  MountKeeper(Loop& loop, const Survey& survey, MountPlanner& planner, size_t depth, Fd user_namespace,
              Fd mount_namespace, const Identities& at_launch, const SandboxEvents& events);

  /// Brings the mounts on the way to `path` in line with the rules.
  void reconcile(const std::string& path);

 private:
  using Sites = std::map<std::string, Site>;

  void watch_folder(const std::string& folder);
  void watch_way_to(const std::string& path);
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
