#pragma once

#include <string>
#include <vector>

#include "base/fd.hpp"
#include "sandbox/plan/mount_plan.hpp"

namespace cordon {

/// The host's side of a private home. A bind mount needs an existing target, so the copy also holds a mount
/// point for each real file in view. These are recorded, and removed by a later launch that does not need
/// them, so that the command never takes one for a file of its own.
///
/// The command may have done anything to the copy, and another launch may be doing so now. So no symlink in
/// it is followed.
class HomeStorage {
 public:
  /// Creates the copy if it is missing. Throws an Error.
  explicit HomeStorage(const Survey& survey);

  /// The folders at the top of the copy whose names start with a dot.
  std::vector<std::string> dot_folders() const;
  /// For a launch. Returns notices.
  std::vector<std::string> prepare(const std::vector<MountStep>& steps);
  /// Creates the mount points that `steps` need. What is in the way is renamed, and a notice says so.
  std::vector<std::string> add_mount_points(const std::vector<MountStep>& steps);
  /// Clears the places that `steps` have unmounted, in the same way.
  std::vector<std::string> clear_unmounted(const std::vector<MountStep>& steps) const;

 private:
  /// These take a path relative to the copy.
  Fd open_folder(const std::string& path) const;
  void remove_if_unused(const std::string& path) const;
  void clear(const std::string& path, std::vector<std::string>& notices) const;
  void make_entry(const std::string& path, const MountStep* step, std::vector<std::string>& notices);
  /// Empty for a step whose mount point is not in the copy.
  std::string path_in_copy(const MountStep& step) const;

  const Survey& survey_;
  Fd copy_;
  /// The mount points, each followed by a NUL. Every running launch holds a shared lock on this file.
  Fd record_;
};

}  // namespace cordon
