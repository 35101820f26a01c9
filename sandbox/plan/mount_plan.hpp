#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandbox/plan/survey.hpp"

namespace cordon {

struct MountStep {
  enum class Kind {
    read_only,  ///< The host's file or tree.
    writable,   ///< The same, writable.
    cover,      ///< Empty, unreadable and read-only.
    scaffold,   ///< A read-only folder that only holds mount points.
    scratch,    ///< A private, writable folder in memory.
    device,     ///< The host's device `text`.
    terminals,  ///< A private devpts.
    processes,  ///< The sandbox's /proc.
    generated,  ///< A read-only file that holds `text`.
    symlink,    ///< A symbolic link to `text`.
  };

  Kind kind;
  std::string path;
  bool is_folder = true;
  std::string text = {};
  /// The sandbox's own file system in which the mount point must first be made, if any.
  std::string inside = {};
  bool inside_is_sealed = false;
};

std::string_view name_of(MountStep::Kind kind);

struct MountExtras {
  /// The terminal that the command inherits, to appear as /dev/console.
  std::string terminal;
  std::map<std::string, std::string> generated_files;
  bool own_proc = true;
  /// Make the folders above a read-only path mount points too, so that they cannot be moved aside.
  bool pin_folders = false;
};

bool is_standard_device(std::string_view path);

/// Turns a survey into mounts, parents first. Pure: it never asks the file system.
class MountPlanner {
 public:
  MountPlanner(const Survey& survey, MountExtras extras) : survey_(survey), extras_(std::move(extras)) {}

  std::vector<MountStep> plan();
  /// The mounts for `sites`, given those planned so far.
  std::vector<MountStep> extend(const std::map<std::string, Site>& sites);
  /// The host has replaced `path`, and with it went the mounts at and under it.
  void forget(const std::string& path);

 private:
  using Mounts = std::map<std::string, MountStep::Kind>;
  Mounts::const_iterator holder_of(std::string path) const;
  MountStep::Kind view_of(const std::string& path, FileType type) const;
  void add(MountStep step);
  void add_site(const std::string& path, const Site& site);
  void add_own_file_systems();

  const Survey& survey_;
  MountExtras extras_;
  Mounts mounts_;
  std::vector<MountStep> steps_;
};

}  // namespace cordon
