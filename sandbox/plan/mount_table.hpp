#pragma once

#include <string>
#include <vector>

namespace cordon {

/// The host's mounts, as they were when this was made.
class MountTable {
 public:
  MountTable();
  /// Where else the real path `path` shows, because it or a folder above it is mounted more than once.
  std::vector<std::string> other_names(const std::string& path) const;

 private:
  struct Mount {
    std::string device;
    /// The folder of the file system that shows at `point`.
    std::string root;
    std::string point;
  };
  const Mount* mount_containing(const std::string& path) const;

  std::vector<Mount> mounts_;
};

}  // namespace cordon
