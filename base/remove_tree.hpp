#pragma once

#include <string>

namespace cordon {

/// Removes a folder of the user's with all that is in it, whatever its depth and its modes. Follows no
/// symlink.
void remove_tree(const std::string& folder);

}  // namespace cordon
