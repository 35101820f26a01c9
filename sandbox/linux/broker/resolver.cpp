#include "sandbox/linux/broker/resolver.hpp"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "sandbox/linux/kernel/processes.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxSymlinks = 40;

std::string real_path(const Fd& fd) {
  auto path = read_symlink(magic_path(fd));
  if (!path) throw CallError{errno};
  return std::move(*path);
}

struct stat status_of(const Fd& fd) {
  struct stat status {};
  or_fail(fstat(fd.get(), &status));
  return status;
}

bool is_same(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/// If the broker is out of descriptors or memory, the call must fail: that says nothing about the path.
int path_error() {
  if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) throw CallError{errno};
  return errno;
}

}  // namespace

std::uint64_t mount_id_of(int folder, const std::string& path) {
  struct statx status {};
  or_fail(statx(folder, path.c_str(), AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC, STATX_MNT_ID,
                &status));
  return status.stx_mnt_id;
}

bool is_in_any_procfs(const Location& location) {
  if (major(location.status.st_dev) != 0 || location.status.st_blocks != 0) return false;
  struct statfs file_system {};
  // A FUSE server may not know the call, and a security module may refuse it for procfs too.
  constexpr blksize_t kProcBlockSize = 1024;
  if (fstatfs(location.target.get(), &file_system) != 0) return location.status.st_blksize == kProcBlockSize;
  return file_system.f_type == PROC_SUPER_MAGIC;
}

class Resolver::Walk {
 public:
  Walk(const Resolver& resolver, const Call& call, Follow follow)
      : resolver_(resolver), call_(call), follow_(follow) {}

  Location run(int folder, const std::string& path, bool in_root) && {
    if (in_root) {
      root_ = call_.descriptor(folder);
    } else if (resolver_.callers_may_chroot_) {
      root_ = call_.root();
    }
    if (!path.starts_with('/')) at_.folder = call_.descriptor(folder);
    if (at_.folder && !in_root && !rebase(path)) return std::move(at_);
    for (bool done = !enter(path); !done;) done = !step();
    return std::move(at_);
  }

 private:
  /// Starts on a new piece of path text: the call's own, or a symlink's. False when the walk is over.
  bool enter(std::string text) {
    rest_ = std::move(text);
    const size_t last = rest_.find_last_not_of('/');
    const size_t split = last == npos ? npos : rest_.rfind('/', last);
    if (!root_ && split != npos) {
      // Most paths have no symlink before their last name, and take one call.
      Fd folder = open_resolving(at_.folder.get(), rest_.substr(0, split + 1), O_PATH | O_DIRECTORY,
                                 RESOLVE_NO_SYMLINKS);
      if (folder) {
        at_.folder = std::move(folder);
        rest_.erase(0, split + 1);
        return true;
      }
      if (errno == ENOENT) return stop(ENOENT, rest_);
    }
    if (rest_.starts_with('/'))
      at_.folder =
          Fd(or_fail(root_ ? fcntl(root_.get(), F_DUPFD_CLOEXEC, 0) : open("/", O_PATH | O_CLOEXEC)));
    if (last == npos) rest_ = ".";
    return true;
  }

  /// False when the walk is over, because its folder is no longer in the sandbox.
  bool rebase(const std::string& unwalked) {
    const Rebased outcome = resolver_.rebase(at_.folder);
    at_.is_rebased = at_.is_rebased || outcome != Rebased::no;
    return outcome != Rebased::is_out_of_view || stop(ENOENT, "./" + unwalked);
  }

  bool stop(int error, const std::string& unwalked) {
    at_.error = error;
    at_.target.reset();
    at_.path = normal_path(unwalked.starts_with('/') ? unwalked : join_path(real_path(at_.folder), unwalked));
    return follow_path_map(unwalked.ends_with('/'));
  }

  /// The walk has ended at the real path `at_.path`. True if it goes on, because the command means another
  /// file.
  bool follow_path_map(bool has_trailing_slash) {
    const FileRules& rules = *resolver_.rules_;
    if (!rules.path_map.is_on()) return false;
    Place place = place_of(rules, at_.path);
    if (place.real != at_.path) return restart(place.real + (has_trailing_slash ? "/" : ""));
    at_.owner = place.owner;
    at_.path = std::move(place.path);
    if (at_.owner == Owner::nobody) {
      at_.target.reset();
      if (at_.error != 0) at_.error = ENOENT;
    }
    // Like a mount point, the top of a private folder cannot be removed or renamed.
    if (at_.owner == Owner::command && at_.target &&
        (at_.path == rules.private_home.own_home ||
         std::ranges::count(rules.private_folders, at_.path) > 0)) {
      at_.folder = Fd(or_fail(fcntl(at_.target.get(), F_DUPFD_CLOEXEC, 0)));
      at_.name = ".";
    }
    return false;
  }

  bool restart(std::string real) {
    if (++symlinks_followed_ > kMaxSymlinks) throw CallError{ELOOP};
    at_.error = 0;
    at_.is_rebased = true;
    return enter(std::move(real));
  }

  bool step() {
    rest_.erase(0, rest_.find_first_not_of('/'));
    at_.name = rest_.substr(0, rest_.find('/'));
    rest_.erase(0, at_.name.size());
    const bool is_last = rest_.find_first_not_of('/') == npos;
    at_.has_trailing_slash = is_last && !rest_.empty();
    const bool at_root = at_.name == ".." && root_ && is_same(status_of(root_), status_of(at_.folder));
    at_.target =
        Fd(openat(at_.folder.get(), at_root ? "." : at_.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (!at_.target) {
      const int error = path_error();
      return error == ENOENT && is_last ? arrive() : stop(error, at_.name + rest_);
    }
    at_.status = status_of(at_.target);
    const bool follows =
        !is_last || follow_ == Follow::yes || (follow_ == Follow::no && at_.has_trailing_slash);
    if (S_ISLNK(at_.status.st_mode) && follows) return follow_symlink(is_last);
    if (is_last) return arrive();
    at_.folder = std::move(at_.target);
    return true;
  }

  bool arrive() {
    if (!at_.target) at_.status = status_of(at_.folder);
    at_.path =
        at_.is_dot() && at_.target ? real_path(at_.target) : join_path(real_path(at_.folder), at_.name);
    return follow_path_map(at_.has_trailing_slash);
  }

  bool follow_symlink(bool is_last) {
    if (++symlinks_followed_ > kMaxSymlinks) return stop(ELOOP, at_.name);
    const struct stat folder = status_of(at_.folder);
    if (is_same(folder, resolver_.proc_status_)) {
      if (at_.name == "self") return enter(std::to_string(call_.process()) + rest_);
      if (at_.name == "thread-self")
        return enter(std::to_string(call_.process()) + "/task/" + std::to_string(call_.thread()) + rest_);
    } else if (folder.st_dev == resolver_.proc_status_.st_dev) {
      return follow_magic_link(is_last);
    }
    // fs.protected_symlinks: in a folder like /tmp, another user's symlink is not followed. All other users
    // have one id in this namespace, so the kernel is asked. It answers EACCES before ELOOP.
    if (is_last && (folder.st_mode & S_ISVTX) != 0 &&
        !open_resolving(at_.folder.get(), at_.name, O_PATH, RESOLVE_NO_SYMLINKS) && path_error() == EACCES) {
      return stop(EACCES, at_.name);
    }
    const std::string real = join_path(real_path(at_.folder), at_.name);
    const Place place = place_of(*resolver_.rules_, real);
    if (place.real != real) return restart(place.real + rest_);
    if (place.owner == Owner::nobody) return stop(ENOENT, at_.name);
    const auto text = read_symlink("", at_.target.get());
    if (!text) return stop(path_error(), at_.name);
    const std::string& symlink = place.path;
    at_.aliases.push_back(contains(rest_ + "/", "/../") ? symlink : normal_path(symlink + rest_));
    return enter(*text + rest_);
  }

  /// A magic link such as /proc/7/fd/3 leads to an open file, whatever its text says.
  bool follow_magic_link(bool is_last) {
    // The broker could follow its own magic links, which the caller must never reach.
    if (!resolver_.is_commands_or_shared(call_, real_path(at_.folder))) return stop(EACCES, at_.name);
    Fd object(openat(at_.folder.get(), at_.name.c_str(), O_PATH | O_CLOEXEC));
    if (!object) return stop(path_error(), at_.name);
    if (!is_last) {
      at_.folder = std::move(object);
      return rebase(rest_);
    }
    const bool has_trailing_slash = at_.has_trailing_slash;
    at_ = resolver_.locate_descriptor(std::move(object));
    at_.has_trailing_slash = has_trailing_slash;
    return false;
  }

  const Resolver& resolver_;
  const Call& call_;
  Follow follow_;
  Fd root_;
  std::string rest_;
  size_t symlinks_followed_ = 0;
  Location at_;
};

Resolver::Resolver(int proc, bool callers_may_chroot, std::shared_ptr<const FileRules> rules)
    : proc_(proc), callers_may_chroot_(callers_may_chroot), rules_(std::move(rules)) {
  check(fstat(proc, &proc_status_), "inspect /proc");
  const Fd descriptors(check(openat(proc, "self/fd", O_PATH | O_CLOEXEC), "open /proc/self/fd"));
  check(fchdir(descriptors.get()), "enter /proc/self/fd");
}

Location Resolver::locate(const Call& call, int folder, const std::string& path, Follow follow,
                          bool in_root) const {
  if (path.empty()) throw CallError{ENOENT};
  return Walk(*this, call, follow).run(folder, path, in_root);
}

std::optional<Location> Resolver::locate_simple(const Call& call, int folder, const std::string& path) const {
  if (callers_may_chroot_ || path.empty() || contains(path, "..")) return std::nullopt;
  std::string whole = path;
  if (!path.starts_with('/')) {
    const auto start = has_shadowed_folders ? std::nullopt : call.path_of_descriptor(folder);
    if (!start) return std::nullopt;
    whole = join_path(*start, path);
  }
  Location location;
  location.path = normal_path(whole);
  if (rules_->path_map.is_on()) {
    const Place place = place_of(*rules_, location.path);
    if (place.owner != Owner::host || place.real != location.path) return std::nullopt;
  }
  location.target = open_resolving(AT_FDCWD, whole, O_PATH, RESOLVE_NO_SYMLINKS);
  if (!location.target && errno != ENOENT) return std::nullopt;
  location.error = location.target ? 0 : ENOENT;
  return location;
}

bool Resolver::is_commands_or_shared(const Call& call, const std::string& path) const {
  const Components names = components_of(path);
  if (names.empty() || names[0] != "proc") return false;
  if (names.size() == 1 || !contains("0123456789", names[1].substr(0, 1))) return true;
  // If the id has been reused since, what the broker holds is of a process that has ended.
  const auto id = static_cast<pid_t>(parse_unsigned(names[1]).value_or(0));
  return id == call.thread() || open_descendant(proc_, id);
}

Resolver::Rebased Resolver::rebase(Fd& folder) const {
  if (!has_shadowed_folders || !S_ISDIR(status_of(folder).st_mode) || status_of(folder).st_nlink == 0)
    return Rebased::no;
  for (;;) {
    const std::string path = real_path(folder);
    Fd shown = open_resolving(AT_FDCWD, path, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    if (!shown && path_error() != ENOENT) return Rebased::no;
    if (shown && mount_id_of(shown.get(), "") == mount_id_of(folder.get(), "")) return Rebased::no;
    const bool is_same_folder = shown && is_same(status_of(shown), status_of(folder));
    if (!is_same_folder && real_path(folder) != path) continue;  // It has been renamed meanwhile.
    // The root of a detached mount has the path "/" too. Any other folder is under its cover.
    if (!shown || (!is_same_folder && path == "/")) return Rebased::is_out_of_view;
    folder = std::move(shown);
    return Rebased::yes;
  }
}

Location Resolver::locate_descriptor(Fd fd) const {
  Location location;
  location.status = status_of(fd);
  const std::string real = real_path(fd);
  Place place = place_of(*rules_, real);
  // The kernel gives an O_PATH descriptor for any of the host's files.
  location.owner = place.real == real ? place.owner : Owner::nobody;
  location.path = std::move(place.path);
  location.target = std::move(fd);
  // The kernel appends this to a name that was unlinked. The file may have other hard links.
  constexpr std::string_view kRemoved = " (deleted)";
  if (location.path.ends_with(kRemoved))
    location.aliases.push_back(location.path.substr(0, location.path.size() - kRemoved.size()));
  return location;
}

}  // namespace cordon
