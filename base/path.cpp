#include "base/path.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace cordon {

Components components_of(std::string_view path) {
  return split(path, "/");
}

std::string path_of(const Components& components, size_t count) {
  std::string path;
  for (size_t i = 0; i < count; ++i) path.append("/").append(components[i]);
  return path.empty() ? "/" : path;
}

std::string join_path(std::string_view folder, std::string_view name) {
  if (name.starts_with('/')) return std::string(name);
  std::string path(folder);
  if (!name.empty() && !path.ends_with('/')) path += '/';
  return path.append(name);
}

std::string normal_path(std::string_view path) {
  Components kept;
  for (const std::string_view name : components_of(path)) {
    if (name == "..") {
      if (!kept.empty()) kept.pop_back();
    } else if (name != ".") {
      kept.push_back(name);
    }
  }
  return path_of(kept, kept.size());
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
