#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/watch.hpp"
#include "sandbox/plan/mount_plan.hpp"

namespace cordon {

/// Notices what the host mounts and unmounts after the survey.
class HostMounts {
 public:
  /// `on_change` also comes once at the start, for what has changed since the survey.
  HostMounts(Loop& loop, const Survey& survey, std::function<void()> on_change);

  /// Since the last call, with a parent before what is under it.
  std::vector<HostMountChange> take_changes();

 private:
  bool shows_denied_path(const std::string& point) const;

  const Survey& survey_;
  MountTable known_;
  Fd table_;
  Fd wake_ups_;
  Watch watch_;
};

}  // namespace cordon
