#pragma once

// Without mounts, the sandbox's own files lie in folders of the host's. The broker translates between the
// paths that the rules and the command use, and the real ones.

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

namespace cordon {

struct FileRules;

/// Where run folders are made. Not $TMPDIR, since every sandbox has to know where the others' are.
inline constexpr std::array kRunFolderPlaces{"/tmp", "/var/tmp", "/dev/shm"};
inline constexpr std::string_view kRunFolderPrefix = "cordon-run-";

/// All is empty where there are mounts.
struct PathMap {
  /// Holds the private folders and the generated files, each under its path in the sandbox.
  std::string run_folder;
  /// The real folder of the private home.
  std::string home_copy;
  /// The files that the command gets in place of the host's.
  std::vector<std::string> generated;
  /// The host's paths that are in view although they lie in /dev or in a private folder.
  std::vector<std::string> visible;
  /// Paths that can be looked up although they, or folders above them, are hidden.
  std::vector<std::string> reachable;
  /// Where the command's Landlock domain lets it run programs.
  std::vector<std::string> runnable;
  /// What would be the writable mounts. None can be removed, and nothing is linked from one into another.
  std::vector<std::string> writable_roots;

  bool is_on() const { return !run_folder.empty(); }
  /// Holds the listings that the command gets of folders which it may see only in part.
  std::string stand_ins() const { return run_folder + "/stand-ins"; }
};

/// Whose file a path names.
enum class Owner {
  host,
  /// In a private folder or the private home.
  command,
  /// A generated file, which is read-only.
  cordon,
  /// A folder of the host's that is in view only because something under it is. It is read-only.
  way,
  /// The host's file is out of view, and nothing takes its place.
  nobody,
};

struct Place {
  Owner owner = Owner::host;
  /// As the rules have it.
  std::string path;
  /// Where that file is. If this is not the path that was looked up, the command must not get the file there.
  std::string real;
};

/// What the command means by `real`, which is absolute and has no symlinks.
Place place_of(const FileRules& rules, const std::string& real);

/// Whether a look-up finds the host's `path`. A hidden one is found if its folder is not hidden, or if it
/// leads to something that is in view.
bool can_be_found(const FileRules& rules, const std::string& path, FileType type);

}  // namespace cordon
