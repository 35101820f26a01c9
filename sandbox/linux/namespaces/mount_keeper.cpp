#include "sandbox/linux/namespaces/mount_keeper.hpp"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "sandbox/linux/kernel/mounts.hpp"
#include "sandbox/plan/ripgrep.hpp"

namespace cordon {
namespace {

/// Watches are a resource that the user's editor needs too.
constexpr size_t kMaxFolders = 4096;

}  // namespace

MountKeeper::Identities MountKeeper::identify(const Survey& survey) {
  Identities identities;
  for (const auto& [path, site] : survey.sites) {
    if (!site.watched || site.type == FileType::missing) continue;
    struct statx file {};
    statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &file);
    identities[path] = {file.stx_ino, static_cast<std::uint64_t>(file.stx_btime.tv_sec),
                        file.stx_btime.tv_nsec};
  }
  return identities;
}

MountKeeper::MountKeeper(Loop& loop, const Survey& survey, MountPlanner& planner, size_t depth,
                         Fd user_namespace, Fd mount_namespace, const Identities& at_launch,
                         const SandboxEvents& events)
    : loop_(loop),
      survey_(survey),
      planner_(planner),
      depth_(depth),
      user_namespace_(std::move(user_namespace)),
      mount_namespace_(std::move(mount_namespace)),
      events_(events),
      globs_(survey.rules.read_globs()),
      inotify_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
  if (inotify_)
    watch_.emplace(loop_, inotify_.get(), Watch::For::reading, [this] { read_events(); }).set_active(true);
  watch_folder("/etc");
  for (const PathPattern& glob : globs_) glob_bases_.insert(glob.base());
  std::set<std::string> parents;
  for (const auto& [path, site] : survey.sites) {
    if (site.watched && parents.insert(parent_of(path)).second) watch_ancestors(path);
  }
  Sites found;
  for (const std::string& base : glob_bases_) watch_for_globs(base, type_at(base), found);
  for (const auto& [path, site] : survey.sites) {
    // It may have appeared between the survey and the watch.
    if (site.watched && site.type == FileType::missing)
      found[path] = {type_at(path), site.keep_visible, true};
  }
  apply(found);
  for (const auto& [path, identity] : identify(survey)) {
    if (identity != at_launch.at(path)) on_new_entry(path);
  }
}

void MountKeeper::watch_folder(const std::string& folder) {
  errno = inotify_ ? ENOSPC : EMFILE;
  const int number = inotify_ && folders_.size() < kMaxFolders
                         ? inotify_add_watch(inotify_.get(), folder.c_str(),
                                             IN_CREATE | IN_MOVED_TO | IN_ONLYDIR | IN_DONT_FOLLOW)
                         : -1;
  if (number >= 0) {
    folders_[number] = folder;
  } else if ((errno == ENOSPC || errno == EMFILE) && !std::exchange(warned_, true)) {
    events_.notice("out of inotify watches at " + folder +
                   ": a hidden file that appears or is replaced is not covered by a mount again");
  }
}

void MountKeeper::watch_ancestors(const std::string& path) {
  const Components components = components_of(path);
  for (size_t depth = 0; depth < components.size(); ++depth) watch_folder(path_of(components, depth));
}

void MountKeeper::watch_for_globs(const std::string& path, FileType type, Sites& found) {
  // One walk serves all globs, each down to its own limit.
  std::vector<std::pair<const PathPattern*, size_t>> limits;
  size_t deepest = 0;
  for (const PathPattern& glob : globs_) {
    if (!is_within(path, glob.base())) continue;
    limits.emplace_back(&glob, components_of(glob.base()).size() + glob.reach().value_or(depth_));
    deepest = std::max(deepest, limits.back().second);
  }
  if (limits.empty()) return;
  const auto visit = [&](const std::string& entry, FileType entry_type) {
    const Components components = components_of(entry);
    for (const auto& [glob, limit] : limits) {
      if ((components.size() > limit && entry != path) || !glob->can_end_at(name_of(entry))) continue;
      const auto match = glob->match(components);
      if (match && match->deepest == components.size()) found[entry].type = entry_type;
    }
    if (entry_type == FileType::folder && components.size() < deepest) watch_folder(entry);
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
      for (const std::string& base : glob_bases_) watch_for_globs(base, type_at(base), found);
      for (const auto& entry : found) planner_.forget(entry.first);
      apply(found);
    }
    if ((event->mask & IN_IGNORED) != 0) folders_.erase(event->wd);
    const auto folder = folders_.find(event->wd);
    if (folder != folders_.end() && event->len > 0) on_new_entry(join_path(folder->second, event->name));
  }
}

void MountKeeper::on_new_entry(const std::string& path) {
  Sites found;
  for (auto site = survey_.sites.lower_bound(path);
       site != survey_.sites.end() && site->first.starts_with(path); ++site) {
    if (!is_within(site->first, path)) continue;
    if (site->second.watched) watch_ancestors(site->first);
    found[site->first] = {type_at(site->first), site->second.keep_visible, true};
  }
  if (!globs_.empty()) {
    watch_for_globs(path, type_at(path), found);
    for (const std::string& base : glob_bases_) {
      if (base != path && is_within(base, path)) watch_for_globs(base, type_at(base), found);
    }
  }
  planner_.forget(path);
  apply(found);
}

void MountKeeper::reconcile(const std::string& path) {
  Sites found;
  const Components components = components_of(path);
  for (const PathPattern& glob : globs_) {
    const auto match = glob.match(components);
    if (!match) continue;
    for (const size_t depth : {match->shallowest, match->deepest}) {
      const std::string matched = path_of(components, depth);
      if (const Trace trace = trace_path(matched); trace.symlinks.empty()) found[matched].type = trace.type;
    }
  }
  apply(found);
}

void MountKeeper::apply(const Sites& sites) {
  const std::vector<MountStep> steps = planner_.extend(sites);
  if (steps.empty()) return;
  // Pairs of a path and a reason, each ending in a NUL.
  const auto entry = [](const MountStep& step, const std::exception& error) {
    return step.path + '\0' + error.what() + '\0';
  };
  std::string failures;
  try {
    // A process cannot leave a user namespace again, so a short-lived child does the work.
    Pipe report = make_pipe();
    const BlockedSignals blocked;
    const pid_t helper = check(fork(), "fork");
    if (helper == 0) {
      const auto tell = [&](const MountStep& step, const std::exception& error) {
        write_all(report.write.get(), entry(step, error));
      };
      try {
        mount_into(user_namespace_.get(), mount_namespace_.get(), steps, tell);
      } catch (const std::exception& error) {
        for (const MountStep& step : steps) tell(step, error);
      }
      _exit(0);
    }
    report.write.reset();
    failures = read_all(report.read.get()).value_or("");
    TEMP_FAILURE_RETRY(waitpid(helper, nullptr, 0));
  } catch (const Error& error) {
    for (const MountStep& step : steps) failures += entry(step, error);
  }
  const auto fields = split(failures, std::string_view("\0", 1));
  for (size_t i = 0; i + 1 < fields.size(); i += 2) {
    const std::string path(fields[i]);
    planner_.forget(path);  // The next event for it tries again.
    events_.notice("the host changed " + path +
                   ", and its mount is not renewed: " + std::string(fields[i + 1]));
  }
  events_.debug("mounted again: " + steps.front().path);
}

}  // namespace cordon
