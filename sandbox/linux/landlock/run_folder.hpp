#pragma once

#include <string>

#include "base/fd.hpp"
#include "base/mount_table.hpp"
#include "sandbox/policy/file_rules.hpp"

namespace cordon {

/// Holds one sandbox's private folders and generated files; see `PathMap`. Init removes it, also after the
/// gateway has been killed. The methods throw an Error.
class RunFolder {
 public:
  /// With `on_disk`, what is put there takes no memory.
  explicit RunFolder(bool on_disk);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  /// For a launch that init did not get to.
  ~RunFolder();

  const std::string& path() const { return path_; }
  // These take a path in the sandbox.
  void add_folder(const std::string& path) const;
  void add_file(const std::string& path, const std::string& text) const;

 private:
  std::string path_;
  /// Other launches and systemd-tmpfiles leave a locked folder alone. Once it was gone, another user could
  /// take its name.
  Fd lock_;
};

/// Keeps the command from every sandbox's run folder, and its symlinks from leading there.
void deny_run_folders(FileRules& rules, const MountTable& mounts);

}  // namespace cordon
