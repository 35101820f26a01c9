#include "sandbox/plan/path_plan.hpp"

#include <algorithm>

#include "base/file_version.hpp"
#include "base/search_path.hpp"
#include "base/trace.hpp"
#include "sandbox/policy/devices.hpp"

namespace cordon {
namespace {

class RunnableSearch {
 public:
  explicit RunnableSearch(const Survey& survey) : survey_(survey) {
    hidden_.insert(survey.rules.private_folders.begin(), survey.rules.private_folders.end());
    hidden_.insert({"/dev", "/proc"});
    for (const auto& [path, site] : survey.sites) {
      if (site.type == FileType::missing || !survey.rules.hidden_by(components_of(path), site.type)) continue;
      if (site.type == FileType::folder || is_executable_file(path)) hidden_.insert(path);
    }
  }

  std::vector<std::string> run() && {
    add("/");
    for (const auto& [path, site] : survey_.sites) {
      const bool exists = site.type == FileType::folder || site.type == FileType::other;
      const bool is_in_view = exists && !survey_.rules.hidden_by(components_of(path), site.type) &&
                              place_of(survey_.rules, path).owner == Owner::host;
      if (is_in_view && !is_within_any(path, found_)) add(path);
    }
    return {found_.begin(), found_.end()};
  }

 private:
  void add(const std::string& path) {
    if (hidden_.contains(path) || !visited_.insert(path).second) return;
    const std::string prefix = path == "/" ? path : path + "/";
    auto inner = hidden_.lower_bound(prefix);
    if (inner == hidden_.end() || !inner->starts_with(prefix) ||
        is_within_any(path, survey_.writable_roots)) {
      found_.insert(path);
      return;
    }
    walk(path, 1, [&](const std::string& entry, FileType type) {
      // Init would wait for ever at a mount that does not answer.
      if (type == FileType::folder ? !is_silent_mount(entry)
                                   : type == FileType::other && is_executable_file(entry))
        add(entry);
    });
    // The folder may be one that cannot be listed.
    for (; inner != hidden_.end() && inner->starts_with(prefix); ++inner)
      add(inner->substr(0, inner->find('/', prefix.size())));
  }

  const Survey& survey_;
  PathSet hidden_;
  PathSet visited_;
  PathSet found_;
};

}  // namespace

void plan_path_map(Survey& survey) {
  const FileRules& rules = survey.rules;
  PathMap& map = survey.rules.path_map;
  map.visible = {"/dev/fd",   "/dev/stdin", "/dev/stdout", "/dev/stderr",
                 "/dev/ptmx", "/dev/pts",   map.run_folder};
  map.visible.insert(map.visible.end(), kStandardDevices.begin(), kStandardDevices.end());
  for (const auto& [path, type] : survey.devices) map.visible.push_back(path);
  const auto keep_visible = [&](const std::string& path) {
    const bool is_masked =
        is_within_any(path, rules.private_folders) || (is_within(path, "/dev") && path != "/dev");
    if (is_masked && std::ranges::count(rules.private_folders, path) == 0) map.visible.push_back(path);
  };
  for (const auto& [path, site] : survey.sites) {
    // A command that is started in /dev gets no device by that.
    if (site.keep_visible && (!is_within(path, "/dev") || is_within(path, "/dev/shm"))) keep_visible(path);
  }

  map.writable_roots = {survey.writable_roots.begin(), survey.writable_roots.end()};
  map.reachable = {survey.working_directory, map.run_folder, map.home_copy};
  for (const Symlink& symlink : survey.symlinks) {
    keep_visible(symlink.path);
    map.reachable.push_back(symlink.path);
  }
  for (const auto& [path, text] : survey.replacements) {
    map.generated.push_back(path);
    map.reachable.push_back(path);
  }
}

std::vector<MountStep> plan_home_symlinks(const Survey& survey) {
  const HomeRules& home = survey.rules.private_home;
  std::map<std::string, std::string> targets;
  const auto link = [&](const std::string& path, const std::string& own_target) {
    if (path == home.own_home || !is_within(path, home.own_home)) return;
    // The folders on the way that are the command's own stay so.
    const Components names = components_of(path);
    size_t depth = components_of(home.own_home).size();
    while (depth < names.size() && home.is_own_copy(path_of(names, depth))) ++depth;
    const std::string first = path_of(names, depth);
    if (const std::string& target = home.is_own_copy(first) ? own_target : first; !target.empty())
      targets.emplace(first, target);
  };
  link(survey.working_directory, "");
  for (const auto& [path, site] : survey.sites) {
    if (site.keep_visible) link(path, "");
  }
  for (const Symlink& symlink : survey.symlinks)
    link(symlink.path, normal_or_real_path(join_path(parent_of(symlink.path), symlink.target)));

  std::vector<MountStep> steps;
  for (const auto& [path, target] : targets) {
    // The command's own file comes back when the grant is removed. Until then the broker leads past it.
    const std::string in_copy = survey.home_plan.copy() + path.substr(home.own_home.size());
    const FileType type = type_at(in_copy);
    if (path == target && (type == FileType::other ? version_of(in_copy).size > 0 : has_entry(in_copy)))
      continue;
    steps.push_back({.kind = MountStep::Kind::symlink,
                     .path = path,
                     .is_folder = false,
                     .text = target,
                     .parent_tmpfs = home.own_home});
  }
  return steps;
}

std::vector<std::string> find_runnable(const Survey& survey) {
  std::vector<std::string> paths = RunnableSearch(survey).run();
  const PathMap& map = survey.rules.path_map;
  paths.push_back(map.run_folder);
  if (!map.home_copy.empty()) paths.push_back(map.home_copy);
  return paths;
}

}  // namespace cordon
