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

/// `has` says whether a folder has an entry of that name.
bool is_repository(const std::function<bool(std::string_view)>& has);

/// Refuses a change of where a repository is, unless its settings would not be protected in `folder` anyway.
/// `effect` completes "this would ... a git repository".
[[nodiscard]] std::optional<Refusal> check_whole_repository(const FileRules& rules, const std::string& folder,
                                                            std::string_view effect);

/// Refuses the entry that would make a folder a git repository, and protects the settings of a repository
/// under any name.
[[nodiscard]] std::optional<Refusal> check_repository_change(const FileRules& rules, const FileAccess& access,
                                                             const TypeLookup& type_of);

}  // namespace cordon
