#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

namespace cordon {

struct Symlink {
  std::string path;
  std::string target;
};

/// The result of resolving a path.
struct Trace {
  /// The path without symlinks, "." and "..", whether or not anything exists there.
  std::string real;
  /// `symlink` only when the symlinks form a loop.
  FileType type = FileType::missing;
  /// Those that were followed, in order.
  std::vector<Symlink> symlinks;
};

/// Resolves an absolute path. Unlike realpath(3) it never fails, and it lists the symlinks on the way.
Trace trace_path(std::string_view path);

/// Makes a path as a user writes it absolute: from `home` if it starts with "~", else from
/// `working_directory`.
std::string expand_path(std::string_view written, std::string_view working_directory, std::string_view home);

}  // namespace cordon
