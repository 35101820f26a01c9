#pragma once

// Protected names may be created in private folders and under `allow_protected`. A symlink from a grant to
// such a place would bring them into the user's project, so none may be made.
//
// Symlinks chain, and the server can replace any folder on a symlink's way by another symlink later. The
// check therefore keeps a stronger promise: no symlink leads into such a place, or to a folder above one.
// Then no chain does, since going down from any other folder cannot reach one. A symlink is checked again
// whenever it moves.

#include <optional>
#include <string>

#include "sandbox/policy/file_rules.hpp"

namespace cordon {

/// `path` is the real path that the symlink is about to have. Follows the symlinks that exist on its way.
[[nodiscard]] std::optional<Refusal> check_symlink_target(const FileRules& rules, const std::string& path,
                                                          const std::string& text);

}  // namespace cordon
