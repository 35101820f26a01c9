// git takes any folder that has `HEAD` beside `objects` and `refs`, or beside `commondir`, for a repository,
// and obeys the `config` in it. These four names are called its markers here.
#pragma once

#include <array>

#include "sandbox/policy/file_access.hpp"

namespace cordon {

/// The entries of a repository's folder that can make git run a program.
inline constexpr std::array<std::string_view, 4> kRepositorySettings{"config", "config.worktree", "hooks",
                                                                     "commondir"};

bool is_repository_marker(std::string_view name);

/// Refuses the entry that would make a folder a git repository, and protects the settings of a repository
/// under any name.
[[nodiscard]] std::optional<Refusal> check_repository_change(const FileRules& rules, std::string_view path,
                                                             const TypeLookup& type_of);

}  // namespace cordon
