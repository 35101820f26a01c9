#include "sandbox/linux/broker/guard.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/text.hpp"
#include "sandbox/linux/control/launch.hpp"
#include "sandbox/linux/control/messages.hpp"
#include "sandbox/plan/repository_search.hpp"
#include "sandbox/policy/repositories.hpp"
#include "sandbox/policy/symlink_targets.hpp"

namespace cordon {
namespace {

[[noreturn]] void deny_write(const Call& call, const std::string& path, const Refusal& refusal) {
  // Outside the grants, the read-only mount would answer EROFS too.
  throw Refused{{ViolationKind::file_write, std::string(call.name), path, refusal.rule, refusal.grant},
                refusal.lacks_write_grant() ? EROFS : EPERM};
}

/// The command can make a lookup by path fail, with a very long path or a folder that cannot be searched.
/// That must not pass for a missing file.
FileType type_or_fail(const std::string& path) {
  const FileType type = type_at(path);
  if (type == FileType::missing && errno != ENOENT && errno != ENOTDIR) throw CallError{errno};
  return type;
}

/// No grant makes these writable.
bool is_kernels(const std::string& path) {
  return is_within(path, "/proc") || is_within(path, "/sys") ||
         (is_within(path, "/dev") && !is_within(path, "/dev/shm"));
}

std::string symlink_text(const std::string& name, const Fd& folder) {
  auto text = read_symlink(name, folder.get());
  if (!text) throw CallError{errno};
  return std::move(*text);
}

}  // namespace

void report(Violation violation) {
  control::report(control::kHelperChannel, std::move(violation));
}

Guard::Guard(std::shared_ptr<const FileRules> rules, PathLocks& locks)
    : rules_(std::move(rules)), lock_(locks) {
  struct stat status {};
  std::vector<std::string> own = rules_->private_folders;
  own.emplace_back("/dev/pts");
  for (const std::string& folder : own) {
    if (!rules_->path_map.is_on() && stat(folder.c_str(), &status) == 0)
      private_devices_.push_back(status.st_dev);
  }
  if (rules_->path_map.is_on() && fstat(Fd(memfd_create("", MFD_CLOEXEC)).get(), &status) == 0)
    memfd_device_ = status.st_dev;
  for (int stream = 0; stream <= 2; ++stream) {
    const bool writable = (fcntl(stream, F_GETFL) & O_ACCMODE) != O_RDONLY;
    if (fstat(stream, &status) != 0) continue;
    streams_.emplace_back(status.st_dev, status.st_ino);
    if (writable) outputs_.push_back(streams_.back());
  }
}

void Guard::set_rules(std::shared_ptr<const FileRules> rules) {
  rules_ = std::move(rules);
  searched_folders_.clear();  // What was learnt from them is gone with the old rules.
}

// By device, not by path: a host file that came in as a stream may be named /tmp/something too.
bool Guard::is_private(const Location& location) const {
  if (rules_->path_map.is_on()) return location.owner == Owner::command;
  return std::ranges::count(private_devices_, location.status.st_dev) > 0 ||
         (rules_->private_home.is_own_copy(location.path) && is_on_home_mount(location));
}

bool Guard::is_writable_root(const Location& location) const {
  return !is_private(location) && std::ranges::count(rules_->path_map.writable_roots, location.path) > 0;
}

bool Guard::may_share_mount(const Location& a, const Location& b) const {
  if (!rules_->path_map.is_on()) return true;
  if (is_private(a) || is_private(b)) return is_private(a) == is_private(b);
  const auto holds_both_or_neither = [&](const std::string& root) {
    return is_within(a.path, root) == is_within(b.path, root);
  };
  return !is_writable_root(a) && !is_writable_root(b) &&
         std::ranges::all_of(rules_->path_map.writable_roots, holds_both_or_neither);
}

/// A pipe, or a file that has been unlinked, has no path for a rule to match. But where no read-only mount
/// guards it, an unlinked file goes by its last path: the host may still have it open.
bool Guard::is_nameless(const Location& location) const {
  if (!location.target || location.folder) return false;
  return !location.path.starts_with('/') ||
         (location.status.st_nlink == 0 &&
          (!rules_->path_map.is_on() || location.status.st_dev == memfd_device_));
}

bool Guard::is_stream(const Location& location) const {
  return std::ranges::count(streams_, FileId(location.status.st_dev, location.status.st_ino)) > 0;
}

bool Guard::is_on_home_mount(const Location& location) const {
  const std::string& home = rules_->private_home.own_home;
  const Fd& file = location.target ? location.target : location.folder;
  if (home.empty() || rules_->path_map.is_on() || !file || !is_within(location.path, home)) return false;
  if (location.mount_id == 0) location.mount_id = mount_id_of(file.get(), "");
  // The gateway mounts the home again when the host has replaced it.
  if (location.mount_id != home_mount_id_) home_mount_id_ = mount_id_of(AT_FDCWD, home);
  return location.mount_id == home_mount_id_;
}

bool Guard::is_among(const FileIds& files, const Location& location) {
  const std::pair identity{location.status.st_dev, location.status.st_ino};
  return !location.folder && std::find(files.begin(), files.end(), identity) != files.end();
}

std::optional<Refusal> Guard::check_read(const Location& location) const {
  // The command may reopen its own streams. Any other descriptor is checked: O_PATH opens are never refused.
  if (is_among(streams_, location)) return std::nullopt;
  if (location.owner == Owner::nobody && location.target) throw CallError{ENOENT};
  auto refusal = check_access(*rules_, {.act = FileAccess::Act::read,
                                        .path = location.path,
                                        .type = location.type(),
                                        .aliases = location.aliases});
  const bool is_replacement = refusal && location.owner == Owner::cordon && refusal->source &&
                              refusal->source->kind == RuleSource::Kind::secret_file;
  return is_replacement ? std::nullopt : std::move(refusal);
}

std::optional<Refusal> Guard::check_change(const Location& location, FileType type, FileAccess::Act act) {
  if (is_nameless(location)) return std::nullopt;
  const bool is_own = is_private(location);
  if (!is_own) learn_of_repositories_above(location.path);
  auto refusal = check_access(*rules_,
                              {.act = act,
                               .path = location.path,
                               .type = type,
                               .aliases = location.aliases,
                               .in_private_folder = is_own},
                              type_or_fail);
  if (refusal) return refusal;
  if (rules_->path_map.is_on() && !is_own && (location.owner != Owner::host || is_kernels(location.path)))
    throw CallError{EROFS};
  // What the rules grant is the host's file. Under the private home, the write would be lost.
  if (!is_own && !location.is_changed_on_host && is_on_home_mount(location))
    return Refusal{"filesystem.privateHome: only files and folders can be made here; grant the folder above"};
  lock_new_entry(location, type);
  return std::nullopt;
}

/// The survey finds repositories only down to its search depth, and as they are at launch.
void Guard::learn_of_repositories_above(const std::string& path) {
  constexpr std::chrono::milliseconds kValidFor{10};
  if (rules_->allow_write.empty() || is_within_any(path, rules_->kept_folders)) return;
  if (const auto now = std::chrono::steady_clock::now(); now - searched_since_ > kValidFor) {
    searched_folders_.clear();
    searched_since_ = now;
  }
  // The outermost first, so that a folder counts as searched only once it and all above it are.
  std::vector<std::string> folders;
  for (std::string folder = path; folder != "/" && !searched_folders_.contains(folder = parent_of(folder));)
    folders.push_back(folder);
  for (; !folders.empty(); folders.pop_back()) {
    if (auto extended = with_repository_rules(*rules_, folders.back()))
      rules_ = std::make_shared<const FileRules>(std::move(*extended));
    searched_folders_.insert(folders.back());
  }
}

/// Creating an entry could race the check of a folder that is being renamed, or is about to become a git
/// repository.
void Guard::lock_new_entry(const Location& location, FileType type) {
  if (is_private(location) || is_within_any(location.path, rules_->kept_folders)) return;
  const std::string_view name = name_of(location.path);
  if (is_repository_marker(name)) {
    lock_.require({location.path, join_path(parent_of(location.path), "HEAD")});  // One lock for all markers.
  } else if (!location.target &&
             (type == FileType::symlink || type == FileType::socket || rules_->has_rule_for_name(name))) {
    lock_.require({location.path});
  }
}

void Guard::require_folder(const Call& call, const Location& location) {
  if (location.error == 0) return;
  if (check_read(location)) require_change(call, location, FileType::other);
  throw CallError{location.error};
}

void Guard::require_target(const Call& call, const Location& location) {
  require_folder(call, location);
  if (!location.target && check_read(location)) require_change(call, location, FileType::other);
  if (!location.target) throw CallError{ENOENT};
  if (location.has_trailing_slash && location.type() != FileType::folder) throw CallError{ENOTDIR};
}

void Guard::require_change(const Call& call, const Location& location, FileType type, FileAccess::Act act) {
  if (const auto refusal = check_change(location, type, act)) deny_write(call, location.path, *refusal);
}

void Guard::require_nothing_protected_in(const Call& call, const Location& folder) const {
  // The next launch could not search the folder, and would miss the files that it has to protect there.
  if (is_private(folder) || is_within_any(folder.path, rules_->kept_folders)) return;
  require_contents_move(call, folder.target, folder.path, folder.path);
}

void Guard::require_no_socket_spoofing(const Call& call, const std::string& path, FileType type) const {
  if (type == FileType::socket && rules_->allows_socket(path)) {
    deny_write(call, path, {"a socket moved here would pass for the one in network.allowUnixSockets"});
  }
}

void Guard::require_symlink(const Call& call, const std::string& path, const std::string& text) const {
  if (const auto refusal = check_symlink_target(*rules_, path, text)) deny_write(call, path, *refusal);
}

void Guard::require_move(const Call& call, const Location& from, const Location& to) {
  require_change(call, to, from.type());
  require_change(call, from, from.type(), FileAccess::Act::remove);
  const HomeRules& home = rules_->private_home;
  // The mounts in it would move along, to paths that their rules do not match. In the other direction, the
  // command's own files would take the place of granted ones.
  for (const Location* end : {&from, &to}) {
    if (from.type() == FileType::folder && home.is_own_copy(end->path) && home.leads_to_shown(end->path))
      deny_write(call, end->path, {"filesystem.privateHome: this folder holds some of your real files"});
  }
  if (is_private(from) || is_private(to)) return;  // A rename cannot leave its mount.
  if (is_within_any(from.path, rules_->kept_folders) && is_within_any(to.path, rules_->kept_folders)) return;
  lock_.require({from.path, to.path});
  require_no_socket_spoofing(call, to.path, from.type());
  if (from.type() == FileType::symlink) require_symlink(call, to.path, symlink_text("", from.target));
  if (from.type() != FileType::folder) return;
  // Such a rule may be known to this thread alone. Others would then take no lock to put its name into the
  // folder.
  const auto leads_to = [&](const FileRule& rule) {
    return rule.pattern.is_literal() && is_within(rule.pattern.base(), to.path) &&
           rules_->write_denied_by(components_of(rule.pattern.base()), FileType::folder);
  };
  if (const auto rule = std::ranges::find_if(rules_->protect, leads_to); rule != rules_->protect.end())
    deny_write(call, to.path, {"a folder moved here could bring in " + rule->source.label()});
  require_contents_move(call, from.target, from.path, to.path);
}

// This is free of TOCTOU races: any change that matters waits for the rename lock.
void Guard::require_contents_move(const Call& call, const Fd& folder, const std::string& from,
                                  const std::string& to) const {
  if (std::max(from.size(), to.size()) >= PATH_MAX) throw CallError{ENAMETOOLONG};
  const Fd listing(open(magic_path(folder).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const auto entries = listing ? list_folder(listing.get()) : std::nullopt;
  if (!entries) deny_write(call, from, {"a folder that cannot be listed may hold a protected path"});
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(
        *entries, [&](const FolderEntry& entry) { return equals_ignoring_case(entry.name, name); });
  };
  for (const auto& [name, type] : *entries) {
    const std::string old_path = join_path(from, name);
    const std::string new_path = join_path(to, name);
    if (type == FileType::symlink || rules_->has_rule_for_name(name)) {
      for (const std::string* path : {&old_path, &new_path}) {
        const FileAccess access{.act = FileAccess::Act::move_with_folder, .path = *path, .type = type};
        if (const auto refusal = check_access(*rules_, access)) deny_write(call, *path, *refusal);
      }
    }
    if (type == FileType::symlink && from != to) require_symlink(call, new_path, symlink_text(name, listing));
    require_no_socket_spoofing(call, new_path, type);
    if (type == FileType::missing) throw CallError{EACCES};
    if (type != FileType::folder) continue;
    const Fd inner(or_fail(openat(listing.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)));
    require_contents_move(call, inner, old_path, new_path);
  }
  if (!is_repository(has)) return;
  for (const std::string* path : {&from, &to}) {
    if (const auto refusal = check_whole_repository(*rules_, *path, from == to ? "hide" : "move"))
      deny_write(call, *path, *refusal);
  }
}

}  // namespace cordon
