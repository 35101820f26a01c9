#include "sandbox/linux/outside/host_mounts.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.hpp"

namespace cordon {
namespace {

/// mountinfo is always readable, and wakes its readers at each change. Its POLLPRI would not do: the first
/// poll clears it, and an event loop polls more than once.
Fd watch_for_wake_ups(const Fd& table) {
  Fd wake_ups(check(epoll_create1(EPOLL_CLOEXEC), "watch the host's mounts"));
  epoll_event interest{EPOLLIN | EPOLLET, {}};
  check(epoll_ctl(wake_ups.get(), EPOLL_CTL_ADD, table.get(), &interest), "watch the host's mounts");
  return wake_ups;
}

/// Whether the folder `path` holds something that `rule` is about, though the rule names no folder above it.
bool holds_subject(const std::string& path, const FileRule& rule) {
  const PathPattern& pattern = rule.pattern;
  if (pattern.base() == "/" && pattern.glob().starts_with("**")) return false;  // It holds under any name.
  return pattern.may_match_under(components_of(path));
}

}  // namespace

HostMountWatch::HostMountWatch(Loop& loop, std::function<void()> on_change)
    : table_(check(open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC), "watch the host's mounts")),
      wake_ups_(watch_for_wake_ups(table_)),
      watch_(loop, wake_ups_.get(), Watch::For::reading, [this, on_change = std::move(on_change)] {
        epoll_event event{};
        if (epoll_wait(wake_ups_.get(), &event, 1, 0) > 0) on_change();
      }) {
  watch_.set_active(true);
}

std::vector<HostMountChange> HostMountChanges::take_changes() {
  const MountTable before = std::exchange(known_, {});
  std::map<std::string, bool> was_unmounted;
  for (const std::string& point : known_.points_not_in(before)) was_unmounted[point] = false;
  for (const std::string& point : before.points_not_in(known_)) was_unmounted[point] = true;
  if (!was_unmounted.empty()) forget_remote_mounts();

  std::vector<HostMountChange> changes;
  for (const auto& [point, is_gone] : was_unmounted) {
    if (point == "/" || is_within(point, "/proc")) continue;
    const auto is_mounted_there = [&point = point](const MountTable::Mount& mount) {
      return mount.point == point;
    };
    changes.push_back({.point = point,
                       .type = type_unless_silent(point),
                       .was_unmounted = is_gone,
                       .must_be_covered = std::ranges::any_of(known_.mounts(), is_mounted_there) &&
                                          shows_denied_path(point)});
  }
  return changes;
}

/// The rules have only the names that a path had at launch, and a bind mount gives it another.
bool HostMountChanges::shows_denied_path(const std::string& point) const {
  const FileRules& rules = survey_.rules;
  const bool may_be_written = std::ranges::any_of(survey_.writable_roots, [&](const std::string& root) {
    return is_within(point, root) || is_within(root, point);
  });
  return std::ranges::any_of(known_.other_names(point), [&](const std::string& source) {
    const auto holds_subject_of = [&](const RuleList& list) {
      return std::ranges::any_of(list, [&](const FileRule& rule) { return holds_subject(source, rule); });
    };
    const Components path = components_of(source);
    return rules.hidden_by(path) || holds_subject_of(rules.deny_read) ||
           (may_be_written && (rules.write_denied_by(path, FileType::folder) ||
                               holds_subject_of(rules.deny_write) || holds_subject_of(rules.protect)));
  });
}

}  // namespace cordon
