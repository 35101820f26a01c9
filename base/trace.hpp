#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/remote_mounts.hpp"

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
  /// The folders that a ".." led out of.
  std::vector<std::string> folders_left = {};
};

/// Resolves an absolute path. Unlike realpath(3) it takes a missing one, and it lists the symlinks on the
/// way. Throws a SilentMount if the way leads into one.
Trace trace_path(std::string_view path, Patience patience = Patience::full);
/// For a path that the user has not named: it waits only briefly for a mount, and gives `nullopt` for a
/// silent one.
std::optional<Trace> trace_unless_silent(std::string_view path);
/// Like `type_at`, with `missing` for what is in a silent mount.
FileType type_unless_silent(const std::string& path);

/// Like `normal_path`, but a path with ".." is resolved, since a symlink before it changes its meaning.
std::string normal_or_real_path(const std::string& path);

/// Makes a path as a user writes it absolute: from `home` if it starts with "~", else from
/// `working_directory`.
std::string expand_path(std::string_view written, std::string_view working_directory, std::string_view home);

}  // namespace cordon
