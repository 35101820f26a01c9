#include "sandbox/linux/namespaces/mount_keeper.hpp"

#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/channel.hpp"

namespace cordon {
namespace {

/// The events after which the copy of a screened file may be out of date.
constexpr std::uint32_t kRewritten = IN_CLOSE_WRITE | IN_ATTRIB;
constexpr std::uint32_t kRemoved = IN_DELETE | IN_MOVED_FROM;

MountKeeper::Identities::mapped_type identity_of(const std::string& path) {
  struct statx file {};
  statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC, STATX_INO | STATX_BTIME, &file);
  return {file.stx_ino, static_cast<std::uint64_t>(file.stx_btime.tv_sec), file.stx_btime.tv_nsec};
}

}  // namespace

MountKeeper::Identities MountKeeper::identify(const Survey& survey) {
  Identities identities;
  for (const auto& [path, site] : survey.sites) {
    if (site.watched && site.type != FileType::missing) identities[path] = identity_of(path);
  }
  return identities;
}

MountKeeper::MountKeeper(Loop& loop, const Survey& survey, MountPlanner& planner, size_t depth,
                         WatchBudget budget, MountHelper helper, HomeStorage* home, ScreenedFiles& screened,
                         const Identities& at_launch, const SandboxEvents& events)
    : loop_(loop),
      survey_(survey),
      planner_(planner),
      depth_(depth),
      helper_(std::move(helper)),
      home_(home),
      screened_(screened),
      events_(events),
      inotify_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)),
      budget_(std::move(budget)),
      host_mounts_(survey),
      host_mount_watch_(loop, [this] { follow_host_mounts(); }) {
  if (inotify_)
    watch_.emplace(loop_, inotify_.get(), Watch::For::reading, [this] { read_events(); }).set_active(true);
  watch_folder("/etc");
  Sites found = watch_rules();
  for (const auto& [path, site] : survey.sites) {
    // It may have appeared between the survey and the watch.
    if (site.watched && site.type == FileType::missing)
      found[path] = {type_unless_silent(path), site.keep_visible, true};
  }
  apply(found);
  for (const auto& [path, identity] : identify(survey)) {
    if (identity != at_launch.at(path)) on_new_entry(path);
    if (survey.replacements.contains(path)) replaced_files_[path] = identity;
  }
  for (const std::string& path : screened_.changed()) on_new_entry(path);
}

// The last close of an inotify instance waits some 15 ms, which is as long as a launch. In flight on a socket
// that nobody can read any more, it is closed by the kernel's garbage collector instead.
MountKeeper::~MountKeeper() {
  std::array<int, 2> ends{};
  if (!inotify_ || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  const Fd sender(ends[0]);
  const Fd receiver(ends[1]);
  control::send_packet(sender.get(), "-", {receiver.get(), inotify_.get()}, control::Wait::no);
  watch_.reset();
  inotify_.reset();
}

MountKeeper::Sites MountKeeper::watch_rules() {
  globs_ = survey_.rules.read_globs();
  glob_bases_.clear();
  for (const FileRule& glob : globs_) {
    size_t& deepest = glob_bases_[glob.pattern.base()];
    deepest =
        std::max(deepest, components_of(glob.pattern.base()).size() + glob.pattern.reach().value_or(depth_));
  }
  PathSet watched;
  for (const auto& [path, site] : survey_.sites) {
    if (site.watched) watch_ancestors(path, watched);
  }
  Sites found;
  for (const auto& [base, deepest] : glob_bases_) watch_for_globs(base, type_unless_silent(base), found);
  return found;
}

std::string MountKeeper::follow_new_rules(const Screening& screening) {
  Sites sites = survey_.sites;
  sites.merge(watch_rules());
  for (const std::string& path : planner_.mount_points()) sites.try_emplace(path);
  // Only now that they are watched, so that nothing appears unseen.
  for (auto& [path, site] : sites) site.type = type_unless_silent(path);
  std::vector<MountStep> steps = planner_.replan(sites);
  screened_.follow_new_rules(screening);
  std::string reason;
  for (const Failure& failure : carry_out(std::move(steps))) {
    if (failure.step.replaces) planner_.undo(failure.step.path);
    reason = "the mount of " + failure.step.path + " has failed: " + failure.reason;
  }
  for (const std::string& path : screened_.changed()) on_new_entry(path);
  return reason;
}

void MountKeeper::add_stand_in(const std::string& folder) {
  if (!planner_.shows_hosts_file(folder))
    apply({{folder, {.type = FileType::folder, .needs_stand_in = true}}});
}

void MountKeeper::follow_screened_files() {
  if (inotify_) read_events();
  for (const std::string& path : screened_.changed()) on_new_entry(path);
}

bool MountKeeper::shows_replacement(const std::string& path) {
  if (inotify_) read_events();
  // Without a watch, only this would tell that the host has replaced the file, and so removed the mount.
  const auto identity = identity_of(path);
  if (std::exchange(replaced_files_[path], identity) != identity) on_new_entry(path);
  return planner_.has_generated_file(path);
}

void MountKeeper::watch_folder(const std::string& folder) {
  if (is_silent_mount(folder)) return;
  // Under a private home a grant is mounted on a point of Cordon's own, which the host's removal leaves in
  // place.
  const bool has_own_points =
      survey_.rules.private_home.is_on() && survey_.rules.hidden_by(components_of(folder));
  const std::uint32_t events = (has_own_points ? kRemoved : 0) | IN_CREATE | IN_MOVED_TO | IN_ONLYDIR |
                               IN_DONT_FOLLOW | (screened_.has_file_in(folder) ? kRewritten : 0);
  const int number = inotify_ ? inotify_add_watch(inotify_.get(), folder.c_str(), events) : -1;
  if (number < 0 && inotify_ && errno != ENOSPC) return;  // The folder is missing or unreadable.
  if (number >= 0 && (folders_.contains(number) || budget_.allows(folders_.size() + 1))) {
    folders_[number] = folder;
    return;
  }
  if (number >= 0) inotify_rm_watch(inotify_.get(), number);
  if (std::exchange(warned_, true)) return;
  events_.weakening((inotify_ ? "out of inotify watches at " + folder
                              : "out of inotify instances (fs.inotify.max_user_instances)") +
                    ": a hidden file that appears or is replaced is not covered by a mount again");
}

void MountKeeper::watch_ancestors(const std::string& path, PathSet& done) {
  const std::string folder = parent_of(path);
  if (!done.insert(folder).second) return;
  watch_ancestors(folder, done);
  if (type_unless_silent(folder) == FileType::folder) watch_folder(folder);
}

void MountKeeper::watch_for_globs(const std::string& path, FileType type, Sites& found) {
  // One walk serves all globs.
  size_t deepest = 0;
  const Components above = components_of(path);
  for (size_t depth = 0; depth <= above.size(); ++depth) {
    const auto base = glob_bases_.find(path_of(above, depth));
    if (base != glob_bases_.end()) deepest = std::max(deepest, base->second);
  }
  if (deepest == 0) return;
  const auto visit = [&](const std::string& entry, FileType entry_type) {
    if (entry_type != FileType::folder && !globs_.can_end_at(name_of(entry))) return;
    const Components components = components_of(entry);
    const auto match = globs_.deepest(components);
    if (match && match->depth == components.size()) found[entry].type = entry_type;
    // Each watch that is taken back queues an event, so a large tree must not be tried folder by folder.
    if (entry_type == FileType::folder && components.size() < deepest &&
        (!warned_ || budget_.allows(folders_.size() + 1)))
      watch_folder(entry);
  };
  visit(path, type);
  if (type == FileType::folder) walk(path, deepest - std::min(deepest, components_of(path).size()), visit);
}

void MountKeeper::read_events() {
  alignas(inotify_event) std::array<char, 16384> buffer;
  const ssize_t size = read(inotify_.get(), buffer.data(), buffer.size());
  for (ssize_t at = 0; at < size;) {
    const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + at);
    at += static_cast<ssize_t>(sizeof *event + event->len);
    if ((event->mask & IN_Q_OVERFLOW) != 0) {
      for (const auto& [path, site] : survey_.sites) {
        if (site.watched && survey_.rules.hidden_by(components_of(path))) on_new_entry(path);
      }
      Sites found;
      for (const auto& [base, deepest] : glob_bases_) watch_for_globs(base, type_unless_silent(base), found);
      for (const auto& entry : found) planner_.forget(entry.first);
      apply(found);
    }
    if ((event->mask & IN_IGNORED) != 0) folders_.erase(event->wd);
    const auto folder = folders_.find(event->wd);
    if (folder == folders_.end() || event->len == 0) continue;
    const std::string path = join_path(folder->second, event->name);
    if ((event->mask & kRemoved) != 0) {
      renew(planner_.bind_mounts_under(path));
    } else if ((event->mask & kRewritten) == 0 || screened_.has_changed(path)) {
      on_new_entry(path);
    }
  }
}

void MountKeeper::on_new_entry(const std::string& path) {
  Sites found;
  find_sites_under(path, found);
  planner_.forget(path);
  apply(found);
}

void MountKeeper::follow_host_mounts() {
  Sites found;
  const std::vector<HostMountChange> changes = host_mounts_.take_changes();
  if (changes.empty()) return;
  std::vector<std::string> covered;
  for (const HostMountChange& change : changes) {
    if (is_within_any(change.point, covered)) continue;
    planner_.follow(change);
    if (change.must_be_covered) {
      covered.push_back(change.point);
      events_.notice(second_name_notice(change.point));
      continue;
    }
    find_sites_under(change.point, found);
    found[change.point].type = change.type;
    if (std::ranges::count(known_silent_mounts(), change.point) > 0)
      events_.weakening(SilentMount(change.point).what() +
                        std::string(", so it is not searched for files to hide"));
  }
  std::erase_if(found, [&](const auto& site) { return is_within_any(site.first, covered); });
  apply(found);
}

void MountKeeper::find_sites_under(const std::string& path, Sites& found) {
  PathSet watched;
  for (auto site = survey_.sites.lower_bound(path);
       site != survey_.sites.end() && site->first.starts_with(path); ++site) {
    if (!is_within(site->first, path)) continue;
    if (site->second.watched) watch_ancestors(site->first, watched);
    found[site->first] = {type_unless_silent(site->first), site->second.keep_visible, true};
  }
  if (!globs_.empty()) {
    watch_for_globs(path, type_unless_silent(path), found);
    for (const auto& [base, deepest] : glob_bases_) {
      if (base != path && is_within(base, path)) watch_for_globs(base, type_unless_silent(base), found);
    }
  }
}

void MountKeeper::reconcile(const std::string& path) {
  Sites found;
  const Components components = components_of(path);
  for (const FileRule* glob : globs_.candidates_for(components)) {
    const auto match = glob->pattern.match(components);
    if (!match) continue;
    for (const size_t depth : {match->shallowest, match->deepest}) {
      const std::string matched = path_of(components, depth);
      if (const auto trace = trace_unless_silent(matched); trace && trace->symlinks.empty())
        found[matched].type = trace->type;
    }
  }
  if (survey_.rules.private_home.is_on() && is_env_file_name(name_of(path))) {
    if (const auto trace = trace_unless_silent(path); trace && trace->symlinks.empty())
      found[path].type = trace->type;
  }
  apply(found);
}

void MountKeeper::renew(const std::vector<std::string>& paths) {
  Sites found;
  for (const std::string& path : paths) {
    if (!survey_.rules.is_changed_on_host(path)) continue;
    const FileType type = type_unless_silent(path);
    planner_.drop(path, type == FileType::missing);
    find_sites_under(path, found);
    found[path] = {.type = type, .keep_visible = true, .needs_stand_in = true};
  }
  apply(found);
}

std::vector<MountKeeper::Failure> MountKeeper::carry_out(std::vector<MountStep> steps) {
  steps = screened_.with_copies(std::move(steps));
  std::erase_if(steps, [&](const MountStep& step) {
    if (step.unless_present || step.replaces || step.kind == MountStep::Kind::unmount ||
        !is_silent_mount(step.path))
      return false;
    events_.weakening(no_mount_notice(step.path));
    return true;
  });
  if (steps.empty()) return {};
  for (const std::string& notice :
       home_ != nullptr ? home_->add_mount_points(steps) : std::vector<std::string>())
    events_.notice(notice);
  const std::vector<std::string> reasons = helper_.apply(steps);
  for (const std::string& notice :
       home_ != nullptr ? home_->clear_unmounted(steps) : std::vector<std::string>())
    events_.notice(notice);
  events_.debug("mounted again: " + steps.front().path);
  std::vector<Failure> failures;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (!reasons[i].empty()) failures.push_back({steps[i], reasons[i]});
  }
  return failures;
}

void MountKeeper::apply(const Sites& sites) {
  for (const auto& [step, reason] : carry_out(planner_.extend(sites))) {
    if (step.kind == MountStep::Kind::unmount) {
      events_.weakening(
          "the host has unmounted " + step.path + ", which is now out of the server's view. The kernel " +
          "keeps that file system open until the server ends, with any files that it has open there");
      continue;
    }
    planner_.forget(step.path);  // The next event for it tries again.
    (step.kind == MountStep::Kind::writable ? events_.notice : events_.weakening)(
        "the host changed " + step.path + ", and its mount is not renewed: " + reason);
  }
}

}  // namespace cordon
