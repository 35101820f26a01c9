#pragma once

// A call on a network or FUSE file system whose server is gone waits for ever, and no signal handler ends the
// wait. So before Cordon looks into such a mount, a throwaway process asks it first. A mount that gives no
// answer in time is called silent. Any thread may call these.

#include <chrono>
#include <string>
#include <vector>

#include "cordon/error.hpp"

namespace cordon {

/// How long a mount has to answer.
enum class Patience {
  /// The work can go on without the mount.
  brief,
  /// The user has named a path in it.
  full,
};

/// If not, no path needs a check.
bool has_remote_mounts();

/// Whether `folder` is the mount point of such a file system.
bool is_remote_mount(const std::string& folder);

/// False at once for a folder that is not the mount point of such a file system.
bool is_silent_mount(const std::string& folder, Patience patience = Patience::brief);

/// The silent mounts at or under the real path `folder`.
std::vector<std::string> silent_mounts_under(const std::string& folder);

/// Those that were silent when they were last asked.
std::vector<std::string> known_silent_mounts();

class SilentMount : public Error {
 public:
  explicit SilentMount(const std::string& point)
      : Error("the file system at " + point + " does not answer"), point_(point) {}

  const std::string& point() const { return point_; }

 private:
  std::string point_;
};

/// Throws a SilentMount.
void require_answer(const std::string& folder, Patience patience = Patience::full);

/// For when the mounts are known to have changed.
void forget_remote_mounts();

/// From now on, no mount counts as silent in this process.
void never_probe_mounts();

}  // namespace cordon
