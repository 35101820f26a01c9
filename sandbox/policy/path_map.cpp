#include "sandbox/policy/path_map.hpp"

#include <algorithm>

#include "sandbox/policy/file_rules.hpp"

namespace cordon {
namespace {

bool has_any_within(const std::vector<std::string>& paths, std::string_view folder) {
  return std::ranges::any_of(paths, [&](const std::string& path) { return is_within(path, folder); });
}

Owner owner_of(const FileRules& rules, const std::string& path) {
  const PathMap& map = rules.path_map;
  if (is_within(path, "/dev/cordon") || std::ranges::count(map.generated, path) > 0) return Owner::cordon;
  if (rules.private_home.is_own_copy(path)) return Owner::command;
  if (is_within_any(path, map.visible)) return Owner::host;
  for (const std::string& folder : rules.private_folders) {
    if (!is_within(path, folder)) continue;
    // A write next to a grant must not succeed, and then be lost.
    const bool is_beside_visible =
        path != folder && has_any_within(map.visible, path.substr(0, path.find('/', folder.size() + 1)));
    if (!is_beside_visible) return Owner::command;
    return has_any_within(map.visible, path) ? Owner::way : Owner::nobody;
  }
  if (!is_within(path, "/dev")) return Owner::host;
  return has_any_within(map.visible, path) ? Owner::way : Owner::nobody;
}

std::string moved(const std::string& path, std::string_view from, std::string_view to) {
  return normal_path(std::string(to) + "/" + path.substr(from.size()));
}

}  // namespace

Place place_of(const FileRules& rules, const std::string& real) {
  const PathMap& map = rules.path_map;
  if (!map.is_on() || !real.starts_with('/')) return {.path = real, .real = real};
  const std::string& home = rules.private_home.own_home;
  const bool has_copy = !map.home_copy.empty();

  std::string path = real;
  if (is_within(real, map.run_folder)) {
    path = moved(real, is_within(real, map.stand_ins()) ? map.stand_ins() : map.run_folder, "");
  } else if (has_copy && is_within(real, map.home_copy)) {
    path = moved(real, map.home_copy, home);
  } else if (has_copy && is_within(map.home_copy, real) && rules.private_home.is_own_copy(real)) {
    // Programs walk along $HOME name by name, and must arrive at the copy.
    return {.owner = Owner::way, .path = real, .real = real};
  }

  const Owner owner = owner_of(rules, path);
  if (owner != Owner::command && owner != Owner::cordon) return {.owner = owner, .path = path, .real = path};
  const bool is_in_home = owner == Owner::command && rules.private_home.is_own_copy(path);
  return {.owner = owner,
          .path = path,
          .real = is_in_home ? moved(path, home, map.home_copy) : map.run_folder + path};
}

bool can_be_found(const FileRules& rules, const std::string& path, FileType type) {
  const Components components = components_of(path);
  if (!rules.hidden_by(components, type) || !rules.hidden_by(components_of(parent_of(path))) ||
      has_any_within(rules.path_map.reachable, path))
    return true;
  const auto leads_on = [&](const FileRule& rule) { return rule.pattern.may_match_under(components); };
  return type == FileType::folder &&
         (std::ranges::any_of(rules.allow_read, leads_on) ||
          std::ranges::any_of(rules.implied_read, leads_on) || rules.private_home.is_on_the_way(path));
}

}  // namespace cordon
