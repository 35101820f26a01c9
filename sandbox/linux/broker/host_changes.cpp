#include "sandbox/linux/broker/host_changes.hpp"

#include <algorithm>
#include <array>

#include "sandbox/linux/control/launch.hpp"

namespace cordon {
namespace {

/// Such a file is always a mount. After the host has deleted or replaced it, the gateway takes a moment to
/// remove first the mount and then the mount point.
bool is_left_over(const Location& location) {
  if (location.status.st_nlink == 0) return true;
  struct statx status {};
  or_fail(statx(location.target.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status));
  return S_ISREG(location.status.st_mode) && (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0;
}

}  // namespace

bool follow_planted_symlink(const Context& context, const Call& call, Location& location) {
  if (location.type() != FileType::symlink || !context.guard.is_private(location) ||
      std::ranges::count(context.guard.rules().private_home.reachable, location.path) == 0)
    return false;
  location = context.resolver.locate(call, AT_FDCWD, location.path, Follow::yes);
  return true;
}

bool divert_to_host(const Context& context, const Call& call, Location& location) {
  follow_planted_symlink(context, call, location);
  const bool has_name =
      location.error == ENOENT || (location.error == 0 && location.folder && !location.is_dot());
  if (!has_name || location.owner != Owner::host || context.guard.is_private(location) ||
      !context.guard.rules().is_changed_on_host(location.path))
    return false;
  if (context.options.has_namespaces && location.target && is_left_over(location)) location.target.reset();
  location.error = 0;  // The host may have the folder.
  return location.is_changed_on_host = true;
}

int change_on_host(control::ChangeOnHost::Act act, const Location& location, mode_t mode) {
  const Fd channel = control::ask<control::FromInit>(
      control::kHelperChannel,
      control::ChangeOnHost{
          .act = act, .path = normal_path(control::clipped(location.path)), .mode = mode & 0777});
  return control::receive<control::Result>(channel.get()).value_or(control::Result{EIO}).error;
}

Reply move_file_to_host(Context& context, const Call& call, const Location& from, const Location& to) {
  const Fd source(or_fail(open(magic_path(from.target).c_str(), O_RDONLY | O_CLOEXEC)));
  if (!to.target) {
    if (const int error = change_on_host(control::ChangeOnHost::Act::make_file, to, S_IRUSR | S_IWUSR))
      return Reply::error(error);
  }
  const Location file = context.resolver.locate(call, AT_FDCWD, to.path, Follow::never);
  if (!file.target || !S_ISREG(file.status.st_mode) || file.path != to.path) return Reply::error(EXDEV);
  context.guard.require_change(call, file, FileType::other);
  const Fd copy(or_fail(open(magic_path(file.target).c_str(), O_WRONLY | O_TRUNC | O_NONBLOCK | O_CLOEXEC)));
  std::array<char, 65536> chunk;
  while (const long size = or_fail(read(source.get(), chunk.data(), chunk.size())))
    or_fail(write_all(copy.get(), {chunk.data(), static_cast<size_t>(size)}) ? 0 : -1);
  or_fail(fchmodat(AT_FDCWD, magic_path(file.target).c_str(), from.status.st_mode & 0777, 0));
  return Reply::result(unlinkat(from.folder.get(), from.name.c_str(), 0));
}

}  // namespace cordon
