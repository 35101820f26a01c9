#pragma once

// What takes the place of the mount plan where there are no mounts; see `PathMap`.

#include "sandbox/plan/mount_plan.hpp"

namespace cordon {

/// Completes the survey's `PathMap`, whose folders must be set. Its replacements count as generated files.
void plan_path_map(Survey& survey);

/// The symlinks in the private home through which the kernel finds the real files that are in view.
std::vector<MountStep> plan_home_symlinks(const Survey& survey);

/// For `PathMap::runnable`: everything but the folders and programs that are hidden now. Landlock can only
/// list what is allowed, so a folder above a hidden one is listed by its entries, unless the command can
/// create others there.
std::vector<std::string> find_runnable(const Survey& survey);

}  // namespace cordon
