#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/watch.hpp"
#include "sandbox/plan/mount_plan.hpp"

namespace cordon {

/// What the host has mounted and unmounted since the survey.
class HostMountChanges {
 public:
  explicit HostMountChanges(const Survey& survey) : survey_(survey), known_(survey.host_mounts) {}

  /// Since the last call, with a parent before what is under it.
  std::vector<HostMountChange> take_changes();

 private:
  bool shows_denied_path(const std::string& point) const;

  const Survey& survey_;
  MountTable known_;
};

/// Calls `on_change` when that happens, and once at the start.
class HostMountWatch {
 public:
  HostMountWatch(Loop& loop, std::function<void()> on_change);

 private:
  Fd table_;
  Fd wake_ups_;
  Watch watch_;
};

/// For `HostMountChange::must_be_covered`.
inline std::string second_name_notice(const std::string& point) {
  return "the host has mounted a hidden or protected path at " + point + ", so that is hidden";
}

}  // namespace cordon
