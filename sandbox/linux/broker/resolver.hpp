#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

#include "base/files.hpp"
#include "sandbox/linux/broker/call.hpp"

namespace cordon {

/// Where a caller's path leads. The descriptors pin it: what is judged is what is acted on.
struct Location {
  /// The folder that holds `name`. Empty when the path named a descriptor.
  Fd folder;
  std::string name;
  bool has_trailing_slash = false;
  /// An O_PATH handle. Empty when nothing is there.
  Fd target;
  /// The target's, or else the folder's.
  struct stat status {};
  /// Without links. Not absolute for pipes and sockets, which have no name.
  std::string path;
  /// The path as it read at each link on the way.
  std::vector<std::string> aliases;
  /// Why not even the folder was reached.
  int error = 0;

  FileType type() const { return target ? type_from_mode(status.st_mode) : FileType::missing; }
  bool is_dot() const { return name == "." || name == ".."; }
  /// `name` for a call relative to `folder`; the kernel gives the slash its meaning.
  std::string entry() const { return has_trailing_slash ? name + "/" : name; }
};

enum class Follow {
  yes,
  no,    ///< Not a last link, unless a slash comes after it.
  never  ///< For calls that make or remove the name itself.
};

/// A path for one of the broker's descriptors. Its working directory is /proc/self/fd.
inline std::string path_through(const Fd& fd) {
  return std::to_string(fd.get());
}

/// Walks paths as the kernel would for the caller. The kernel cannot be left to do it for the broker,
/// because /proc/self would then mean the broker.
class Resolver {
 public:
  Resolver(int proc, bool callers_may_chroot);

  /// With `in_root`, `folder` stands for "/", as under RESOLVE_IN_ROOT.
  Location locate(const Call& call, int folder, const std::string& path, Follow follow,
                  bool in_root = false) const;
  /// A shortcut for a path that passes no link and no "..": where it leads, and whether something is there.
  /// It pins nothing, so it serves only a call that the kernel is left to carry out.
  struct Glance {
    std::string path;
    bool exists;
  };
  std::optional<Glance> glance(const Call& call, int folder, const std::string& path) const;
  static Location locate_descriptor(Fd fd);
  bool is_in_proc(const Location& location) const { return location.status.st_dev == proc_status_.st_dev; }

 private:
  class Walk;

  int proc_;
  struct stat proc_status_ {};
  bool callers_may_chroot_;
};

}  // namespace cordon
