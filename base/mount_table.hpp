#pragma once

#include <string>
#include <vector>

namespace cordon {

/// The mounts of this process's namespace, as they were when this was made.
class MountTable {
 public:
  struct Mount {
    std::string id;
    std::string device;
    /// The folder of the file system that shows at `point`.
    std::string root;
    std::string point;
    std::string type;

    /// Its source has been deleted, after which the kernel lets nothing be mounted over it.
    bool is_unlinked() const { return root.ends_with("//deleted"); }
  };

  MountTable();

  const std::vector<Mount>& mounts() const { return mounts_; }

  /// Where else the real path `path` shows, because it or a folder above it is mounted more than once.
  std::vector<std::string> other_names(const std::string& path) const;

  /// The points of the mounts that `other` lacks.
  std::vector<std::string> points_not_in(const MountTable& other) const;

 private:
  const Mount* mount_containing(const std::string& path) const;

  std::vector<Mount> mounts_;
};

}  // namespace cordon
