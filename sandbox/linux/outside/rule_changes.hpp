// Which changes of the rules a running sandbox can take. Its filters, its Landlock domains and its own file
// systems are fixed at the launch.
#pragma once

#include "sandbox/linux/kernel/syscall_rules.hpp"
#include "sandbox/plan/survey.hpp"

namespace cordon {

/// For `control::Launch::grantable_folders`. /run is left out, because a FIFO or device there may control the
/// machine, and a read-only mount does not keep one from being written.
std::vector<std::string> grantable_folders();

/// `files` with the members that cannot change taken from `launch`.
FilesystemPolicy with_fixed_members(FilesystemPolicy files, const FilesystemPolicy& launch);

/// Throws an Error that says why, unless `next` can take the place of `now`.
void require_replaceable(const Survey& now, const Survey& next, const FilterOptions& options);

/// `writable` has the folders of init's Landlock domain. Landlock's rule for a top-level folder is lost when
/// that folder gets or loses a cover.
void erase_remounted(PathSet& writable, const FileRules& before, const FileRules& next);

/// Throws an Error if the broker cannot write where `next` allows it.
void require_writable(const Survey& next, const PathSet& writable);

}  // namespace cordon
