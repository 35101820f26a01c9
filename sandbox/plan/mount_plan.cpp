#include "sandbox/plan/mount_plan.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cordon/error.hpp"
#include "sandbox/policy/devices.hpp"

namespace cordon {
namespace {

using Kind = MountStep::Kind;

constexpr std::array<std::array<std::string_view, 2>, 5> kDeviceLinks{{
    {"/dev/fd", "/proc/self/fd"},
    {"/dev/stdin", "/proc/self/fd/0"},
    {"/dev/stdout", "/proc/self/fd/1"},
    {"/dev/stderr", "/proc/self/fd/2"},
    {"/dev/ptmx", "pts/ptmx"},
}};

bool is_bind_mount(Kind kind) {
  return kind == Kind::read_only || kind == Kind::writable;
}

/// Whether the mount points in it are for Cordon to create.
bool is_own_folder(Kind kind) {
  return kind == Kind::cover || kind == Kind::scaffold || kind == Kind::scratch || kind == Kind::home;
}

}  // namespace

std::string_view name_of(MountStep::Kind kind) {
  constexpr std::array kNames{"read-only", "writable",  "cover", "scaffold", "private", "device", "devpts",
                              "proc",      "generated", "home",  "stand-in", "unmount", "symlink"};
  return kNames.at(static_cast<size_t>(kind));
}

MountPlanner::Mounts::const_iterator MountPlanner::mount_containing(std::string path) const {
  while (path != "/" && !mounts_.contains(path)) path = parent_of(path);
  return mounts_.find(path);
}

MountStep::Kind MountPlanner::kind_for(const std::string& path, FileType type) const {
  const Components components = components_of(path);
  if (survey_.rules.hidden_by(components, type)) return Kind::cover;
  const bool writable = is_within_any(path, survey_.writable_roots) && !is_within(path, "/sys") &&
                        !survey_.rules.write_denied_by(components, type);
  return writable ? Kind::writable : Kind::read_only;
}

void MountPlanner::add(MountStep step) {
  if (const auto parent = mount_containing(step.path);
      parent != mounts_.end() && parent->first != step.path) {
    if (parent->second == Kind::scratch && parent_of(step.path) != parent->first) {
      // The folders on the way are read-only, or a write next to the grant would succeed and then be lost.
      add({Kind::scaffold, path_of(components_of(step.path), components_of(parent->first).size() + 1)});
      add(std::move(step));
      return;
    }
    if (is_own_folder(parent->second)) {
      step.parent_tmpfs = parent->first;
      const bool is_locked_home =
          extras_.writable_in_home && parent->first == survey_.rules.private_home.own_home;
      step.parent_is_read_only =
          parent->second == Kind::home ? is_locked_home : parent->second != Kind::scratch;
    }
  }
  step.is_listable = step.kind == Kind::cover && survey_.rules.private_home.is_on() &&
                     !survey_.rules.read_denied_by(components_of(step.path));
  if (step.kind != Kind::stand_in && step.kind != Kind::unmount) {
    const auto takes_it_along = [&](const MountStep& top) {
      return top.replaces && is_within(step.path, top.path);
    };
    step.replaces =
        is_replanning_ && step.kind != Kind::symlink && std::ranges::none_of(steps_, takes_it_along);
    if (step.replaces) erase_within(step.path);
    mounts_[step.path] = step.kind;
  }
  steps_.push_back(std::move(step));
}

void MountPlanner::add_site(const std::string& path, const MountSite& site) {
  // A file of the command's own must not pass for a granted one that does not exist.
  if (site.type == FileType::missing && site.keep_visible && mount_containing(path)->second == Kind::home)
    add({Kind::unmount, path});
  if (site.type == FileType::missing || site.type == FileType::symlink) return;
  if (path == survey_.rules.private_home.own_home) return add_home();
  if (site.is_rebuilt && is_bind_mount(mount_containing(path)->second)) return add({Kind::scaffold, path});
  if (const auto text = survey_.replacements.find(path);
      text != survey_.replacements.end() && site.type == FileType::other) {
    if (has_generated_file(path)) return;
    pin_folders_above(path);
    return add({.kind = Kind::generated, .path = path, .is_folder = false, .text = text->second});
  }
  const Kind kind = kind_for(path, site.type);
  const auto [parent, inherited] = *mount_containing(path);
  const bool is_masked = inherited == Kind::cover || inherited == Kind::home;
  if (kind == Kind::cover && is_masked) {
    if (site.needs_stand_in && parent != path) add({Kind::stand_in, path});
    return;
  }
  if (kind == inherited) return;
  if (!is_bind_mount(inherited) && !is_masked) {
    const bool is_there = parent == path || inherited == Kind::processes;
    if (kind == Kind::cover ? !is_there : is_there || !site.keep_visible || !is_own_folder(inherited)) return;
  }
  pin_folders_above(path);
  add({kind, path, site.type == FileType::folder});
}

void MountPlanner::pin_folders_above(const std::string& path) {
  const auto [parent, inherited] = *mount_containing(path);
  if (!extras_.pin_folders || inherited != Kind::writable) return;
  const Components components = components_of(path);
  for (size_t depth = components_of(parent).size() + 1; depth < components.size(); ++depth)
    add({Kind::writable, path_of(components, depth)});
}

void MountPlanner::add_home() {
  const std::string& home = survey_.rules.private_home.own_home;
  if (const auto mount = mounts_.find(home); mount != mounts_.end() && mount->second == Kind::home) return;
  const std::string copy = survey_.home_plan.copy();
  add({.kind = Kind::home, .path = home, .text = copy, .is_read_only = extras_.writable_in_home.has_value()});
  for (const std::string& name : extras_.writable_in_home.value_or(std::vector<std::string>())) {
    if (survey_.rules.private_home.is_own_copy(join_path(home, name)))
      add({.kind = Kind::home, .path = join_path(home, name), .text = join_path(copy, name)});
  }
}

void MountPlanner::add_own_file_systems() {
  add({extras_.own_proc ? Kind::processes : Kind::read_only, "/proc"});
  mounts_["/proc"] = Kind::processes;
  add({Kind::scaffold, "/dev"});
  for (const std::string_view device : kStandardDevices)
    add({Kind::device, std::string(device), false, std::string(device)});
  for (const auto& [path, type] : survey_.devices) {
    if (mount_containing(path)->second != Kind::device)
      add({Kind::device, path, type == FileType::folder, path});
  }
  if (!extras_.terminal.empty()) add({Kind::device, "/dev/console", false, extras_.terminal});
  add({Kind::terminals, "/dev/pts"});
  for (const auto& [path, target] : kDeviceLinks)
    add({Kind::symlink, std::string(path), false, std::string(target)});
  for (const std::string& folder : survey_.rules.private_folders) add({Kind::scratch, folder});
  if (mounts_.at("/") == Kind::writable) add({Kind::read_only, "/sys"});
}

std::vector<MountStep> MountPlanner::plan() {
  add({kind_for("/", FileType::folder), "/"});
  add_own_file_systems();
  steps_ = extend(survey_.sites);
  add_symlinks_and_working_directory();
  return std::exchange(steps_, {});
}

void MountPlanner::add_symlinks_and_working_directory() {
  for (const Symlink& symlink : survey_.symlinks) {
    if (is_own_folder(mount_containing(symlink.path)->second) && !mounts_.contains(symlink.path)) {
      add({Kind::symlink, symlink.path, false, symlink.target});
    }
  }
  // A hidden working directory is still where the command starts.
  if (const auto parent = mount_containing(survey_.working_directory);
      parent->first != survey_.working_directory && is_own_folder(parent->second)) {
    const auto below = mounts_.lower_bound(survey_.working_directory + "/");
    const bool on_the_way = below != mounts_.end() && is_within(below->first, survey_.working_directory);
    if (!on_the_way)
      add({parent->second == Kind::home ? Kind::stand_in : Kind::cover, survey_.working_directory});
  }
}

std::vector<MountStep> MountPlanner::replan(const std::map<std::string, MountSite>& sites) {
  before_replan_ = mounts_;
  is_replanning_ = true;
  PathSet visible;
  for (const auto& [path, site] : sites) {
    if (site.keep_visible) visible.insert(path);
    const auto [point, kind] = *mount_containing(path);
    // No rule hides these, but a launch would not show them.
    const bool is_out_of_view =
        is_within_any(path, covered_points_) ||
        (is_within_any(path, survey_.rules.private_folders) && !is_within_any(path, visible));
    if (is_out_of_view) {
      if (is_bind_mount(kind) && site.type != FileType::missing)
        add({Kind::cover, path, site.type == FileType::folder});
    } else if (!extras_.generated_files.contains(path) || kind_for(path, site.type) == Kind::cover) {
      if (kind == Kind::scaffold && point == path && site.keep_visible && !site.is_rebuilt)
        erase_within(path);
      add_site(path, site);
    }
  }
  add_generated_files();
  add_symlinks_and_working_directory();
  is_replanning_ = false;
  for (const auto& [path, kind] : before_replan_) {
    const bool is_own = kind == Kind::scratch || kind == Kind::processes || kind == Kind::device;
    if (const auto now = mounts_.find(path); !is_own || (now != mounts_.end() && now->second == kind))
      continue;
    mounts_ = before_replan_;
    steps_.clear();
    throw Error("the new rules would put a mount over the sandbox's own " + path);
  }
  return std::exchange(steps_, {});
}

void MountPlanner::erase_within(const std::string& path) {
  std::erase_if(mounts_,
                [&](const auto& mount) { return mount.first != "/" && is_within(mount.first, path); });
}

void MountPlanner::undo(const std::string& path) {
  erase_within(path);
  for (const auto& mount : before_replan_) {
    if (is_within(mount.first, path)) mounts_.insert(mount);
  }
}

std::vector<std::string> MountPlanner::mount_points() const {
  std::vector<std::string> paths;
  for (const auto& [path, kind] : mounts_) {
    if (is_bind_mount(kind) || kind == Kind::cover || kind == Kind::home) paths.push_back(path);
  }
  return paths;
}

bool MountPlanner::has_generated_file(const std::string& path) const {
  const auto mount = mounts_.find(path);
  return mount != mounts_.end() && mount->second == Kind::generated;
}

bool MountPlanner::shows_hosts_file(const std::string& path) const {
  return is_bind_mount(mount_containing(path)->second);
}

std::vector<MountStep> MountPlanner::extend(const std::map<std::string, MountSite>& sites) {
  for (const auto& [path, site] : sites) {
    if (!extras_.generated_files.contains(path) || kind_for(path, site.type) == Kind::cover)
      add_site(path, site);
  }
  add_generated_files();
  return std::exchange(steps_, {});
}

void MountPlanner::add_generated_files() {
  for (const auto& [path, text] : extras_.generated_files) {
    if (!mounts_.contains(path) && !survey_.rules.hidden_by(components_of(path)))
      add({.kind = Kind::generated,
           .path = path,
           .is_folder = false,
           .text = text,
           .is_executable = text.starts_with("#!")});
  }
}

void MountPlanner::forget(const std::string& path) {
  for (auto mount = mounts_.lower_bound(path); mount != mounts_.end() && mount->first.starts_with(path);) {
    const bool follows_host = is_bind_mount(mount->second) || mount->second == Kind::cover ||
                              mount->second == Kind::generated || mount->second == Kind::home;
    mount = follows_host && is_within(mount->first, path) ? mounts_.erase(mount) : std::next(mount);
  }
}

std::vector<std::string> MountPlanner::bind_mounts_under(const std::string& path) const {
  std::vector<std::string> paths;
  for (auto mount = mounts_.lower_bound(path); mount != mounts_.end() && mount->first.starts_with(path);
       ++mount) {
    if (is_bind_mount(mount->second) && is_within(mount->first, path)) paths.push_back(mount->first);
  }
  return paths;
}

void MountPlanner::drop(const std::string& path, bool is_gone) {
  forget(path);
  if (is_gone && mount_containing(path)->second != Kind::home) add({Kind::unmount, path});
}

void MountPlanner::follow(const HostMountChange& change) {
  const std::string& point = change.point;
  const bool has_hosts_mount = covered_points_.erase(point) > 0 || shows_hosts_file(point);
  if (change.was_unmounted) {
    // Each bind mount from the file system keeps it open.
    for (auto mount = mounts_.rbegin(); mount != mounts_.rend(); ++mount) {
      if (mount->first != point && is_within(mount->first, point) && is_bind_mount(mount->second))
        steps_.push_back({Kind::unmount, mount->first});
    }
    if (has_hosts_mount) steps_.push_back({Kind::unmount, point});
  }
  forget(point);
  const Kind inherited = mount_containing(point)->second;
  if (change.type == FileType::missing || change.type == FileType::symlink) return;
  if (change.must_be_covered && is_bind_mount(inherited)) {
    add({Kind::cover, point, change.type == FileType::folder});
    covered_points_.insert(point);
  } else if (is_bind_mount(inherited) && kind_for(point, change.type) == inherited) {
    steps_.push_back({.kind = inherited, .path = point, .unless_present = true});
  }
}

}  // namespace cordon
