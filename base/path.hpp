#pragma once

// Operations on the text of absolute paths. Nothing here asks the file system.

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace cordon {

using PathSet = std::set<std::string, std::less<>>;
using Components = std::vector<std::string_view>;

Components components_of(std::string_view path);
/// Removes the first name from `path`, with the slashes before it. Empty if there is none.
std::string_view take_name(std::string_view& path);
/// The path made of the first `count` components.
std::string path_of(const Components& components, size_t count);
/// `name` under `folder`; an absolute `name` is returned as it is.
std::string join_path(std::string_view folder, std::string_view name);
/// Without ".", ".." and doubled or trailing slashes.
std::string normal_path(std::string_view path);
std::string parent_of(std::string_view path);
std::string_view name_of(std::string_view path);
/// Whether `path` is `folder` or lies under it.
bool is_within(std::string_view path, std::string_view folder);
bool is_within_any(std::string_view path, const std::vector<std::string>& folders);
bool is_within_any(std::string_view path, const PathSet& folders);
/// The paths that lie under no other.
PathSet outermost(const PathSet& paths);

}  // namespace cordon
