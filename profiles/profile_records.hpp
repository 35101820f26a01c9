#pragma once

// The profile files that launches have read from outside Cordon's config folder. Every later sandbox keeps
// them read-only, so that no server can change another's policy. A record is a symlink to the file.

#include <string>
#include <vector>

#include "profiles/folders.hpp"

namespace cordon {

/// Records those of `files` that need it. Returns a notice for each that could not be recorded.
[[nodiscard]] std::vector<std::string> record_profiles(const Folders& folders,
                                                       const std::vector<std::string>& files);

/// The paths recorded in these state folders. None is looked at: it may be on a dead network mount.
std::vector<std::string> recorded_profiles(const std::vector<std::string>& state_folders);

}  // namespace cordon
