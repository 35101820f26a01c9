#include "base/path.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace cordon {

Components components_of(std::string_view path) {
  Components names;
  names.reserve(static_cast<size_t>(std::ranges::count(path, '/')) + 1);
  while (!path.empty()) {
    if (const std::string_view name = take_name(path); !name.empty()) names.push_back(name);
  }
  return names;
}

std::string_view take_name(std::string_view& path) {
  while (path.starts_with('/')) path.remove_prefix(1);
  const std::string_view name = path.substr(0, path.find('/'));
  path.remove_prefix(name.size());
  return name;
}

std::string path_of(const Components& components, size_t count) {
  size_t size = count;
  for (size_t i = 0; i < count; ++i) size += components[i].size();
  std::string path(std::max<size_t>(size, 1), '/');
  for (size_t i = 0, at = 1; i < count; ++i) at += components[i].copy(&path[at], npos) + 1;
  return path;
}

std::string join_path(std::string_view folder, std::string_view name) {
  if (name.starts_with('/')) return std::string(name);
  std::string path;
  path.reserve(folder.size() + 1 + name.size());
  path = folder;
  if (!name.empty() && !path.ends_with('/')) path += '/';
  path += name;
  return path;
}

std::string normal_path(std::string_view path) {
  std::string normal;
  normal.reserve(path.size());
  while (!path.empty()) {
    const std::string_view name = take_name(path);
    if (name == "..") {
      if (!normal.empty()) normal.resize(normal.rfind('/'));
    } else if (!name.empty() && name != ".") {
      (normal += '/') += name;
    }
  }
  if (normal.empty()) normal = "/";
  return normal;
}

std::string parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == 0 || slash == std::string_view::npos ? "/" : std::string(path.substr(0, slash));
}

std::string_view name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

bool is_within(std::string_view path, std::string_view folder) {
  if (folder == "/") return path.starts_with('/');
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

bool is_within_any(std::string_view path, const std::vector<std::string>& folders) {
  return std::any_of(folders.begin(), folders.end(),
                     [&](const auto& folder) { return is_within(path, folder); });
}

bool is_within_any(std::string_view path, const PathSet& folders) {
  if (path.starts_with('/') && folders.contains("/")) return true;
  for (size_t end = path.size(); end != 0 && end != npos; end = path.rfind('/', end - 1)) {
    if (folders.contains(path.substr(0, end))) return true;
  }
  return false;
}

PathSet outermost(const PathSet& paths) {
  PathSet kept;
  for (const std::string& path : paths) {
    if (!is_within_any(path, kept)) kept.insert(kept.end(), path);
  }
  return kept;
}

}  // namespace cordon
