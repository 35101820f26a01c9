#pragma once

// The folders that a launch itself names, for `${workspace}` and `${argFolders}`. One that may not be meant
// is left out, with an entry in `notices`.

#include <set>
#include <string>
#include <vector>

#include "profiles/folders.hpp"
#include "profiles/invocation.hpp"

namespace cordon {

/// The operands, and what follows each "--option=".
std::vector<std::string> argument_values(const Invocation& invocation);

std::vector<std::string> argument_folders(const Invocation& invocation, const Folders& folders,
                                          std::set<std::string>& notices);

/// The working directory, or nothing.
std::vector<std::string> workspace_folder(const Folders& folders, std::set<std::string>& notices);

}  // namespace cordon
