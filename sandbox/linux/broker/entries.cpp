// Calls that make, remove or move a name.

#include <cstdio>

#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/broker/host_changes.hpp"
#include "sandbox/linux/control/launch.hpp"
#include "sandbox/linux/control/messages.hpp"

namespace cordon {
namespace {

using HostAct = control::ChangeOnHost::Act;

Location locate_free_name(Context& context, const Call& call, int folder, size_t path) {
  Location location = context.locate(call, folder, path, Follow::never);
  context.guard.require_folder(call, location);
  if (location.target) throw CallError{EEXIST};
  return location;
}

/// `mkdir -p` tries every folder on its way, and npm does so for each file that it unpacks.
bool is_existing_folder(const Context& context, const Call& call, int folder, const std::string& path) {
  auto simple = context.resolver.locate_simple(call, folder, path);
  return simple && fstat(simple->target.get(), &simple->status) == 0 && S_ISDIR(simple->status.st_mode) &&
         simple->status.st_nlink > 0;
}

Reply make_folder(Context& context, const Call& call, int folder, size_t path) {
  const std::string text = call.read_string(call.arg(path));
  if (is_existing_folder(context, call, folder, text)) return Reply::error(EEXIST);
  Location at = context.resolver.locate(call, folder, text, Follow::never);
  const bool is_on_host = divert_to_host(context, call, at);
  context.guard.require_folder(call, at);
  if (at.target) return Reply::error(EEXIST);
  context.guard.require_change(call, at, FileType::folder, FileAccess::Act::make_folder);
  const auto mode = static_cast<mode_t>(call.arg(path + 1));
  if (is_on_host) return Reply::from_errno(change_on_host(HostAct::make_folder, at, mode & ~call.umask()));
  return Reply::result(mkdirat(at.folder.get(), at.name.c_str(), call.masked(mode, at.folder)));
}

Reply make_node(Context& context, const Call& call, int folder, size_t path) {
  const Location at = locate_free_name(context, call, folder, path);
  context.guard.require_change(call, at, FileType::other);
  const mode_t mode = call.masked(static_cast<mode_t>(call.arg(path + 1)), at.folder);
  return Reply::result(syscall(SYS_mknodat, at.folder.get(), at.entry().c_str(), mode, call.arg(path + 2)));
}

Reply make_symlink(Context& context, const Call& call, int folder, size_t path) {
  std::string text = call.read_string(call.arg(0));
  if (text.empty()) return Reply::error(ENOENT);
  const Location at = locate_free_name(context, call, folder, path);
  // $HOME/project must lead there for the kernel and the user too. In a grant, $TMPDIR/x becomes /tmp/x,
  // which leads to the private file only for the broker.
  const FileRules& rules = context.guard.rules();
  const bool is_in_grant = !context.guard.is_private(at) && !is_within_any(at.path, rules.kept_folders);
  if (Place place = place_of(rules, text);
      (place.owner == Owner::host || is_in_grant) && text == normal_path(text))
    text = std::move(place.path);
  context.guard.require_change(call, at, FileType::symlink);
  if (!context.guard.is_private(at)) context.guard.require_symlink(call, at.path, text);
  return Reply::result(symlinkat(text.c_str(), at.folder.get(), at.entry().c_str()));
}

/// For a call that the rules allow, and that has just failed. A mount that earlier rules have left keeps an
/// entry busy in the sandbox, but not on the host.
bool is_held_by_old_mount(const Context& context, const Location& location) {
  return errno == EBUSY && context.rules_version > 0 && !context.guard.is_private(location);
}

Reply remove_entry(Context& context, const Call& call, int folder, size_t path, int flags) {
  if ((flags & ~AT_REMOVEDIR) != 0) return Reply::error(EINVAL);
  Location at = context.locate(call, folder, path, Follow::never);
  const bool is_on_host = divert_to_host(context, call, at);
  context.guard.require_target(call, at);
  // What the kernel would refuse anyway is no violation: ".", "..", or unlink on a folder, which `rm` tries.
  const bool is_folder = at.type() == FileType::folder;
  if (!at.is_dot() && is_folder != (flags == AT_REMOVEDIR)) return Reply::error(is_folder ? EISDIR : ENOTDIR);
  if (!at.is_dot()) context.guard.require_change(call, at, at.type(), FileAccess::Act::remove);
  if (!is_on_host) {
    if (context.guard.is_writable_root(at)) return Reply::error(EROFS);
    const int result = unlinkat(at.folder.get(), at.entry().c_str(), flags);
    if (result == 0 || at.is_dot() || !is_held_by_old_mount(context, at)) return Reply::result(result);
  }
  return Reply::from_errno(change_on_host(is_folder ? HostAct::remove_folder : HostAct::remove_file, at));
}

struct PathArgument {
  int folder;
  size_t index;
};

/// Each grant is a bind mount, and rename cannot cross mounts. On the host both may be in one mount.
Reply rename_between_grants(const RenameLock& lock, const Location& from, const Location& to,
                            unsigned flags) {
  for (const Location* end : {&from, &to}) {
    if (!end->is_changed_on_host) or_fail(faccessat(end->folder.get(), ".", W_OK, 0));
  }
  if ((from.has_trailing_slash || to.has_trailing_slash) && from.type() != FileType::folder)
    return Reply::error(ENOTDIR);
  using Mode = control::RenameOnHost::Mode;
  if ((flags & RENAME_WHITEOUT) != 0) return Reply::error(EXDEV);
  control::RenameOnHost request{.from = from.path,
                                .to = to.path,
                                .mode = flags == RENAME_EXCHANGE    ? Mode::exchange
                                        : flags == RENAME_NOREPLACE ? Mode::no_replace
                                                                    : Mode::replace,
                                .from_is_folder = from.type() == FileType::folder,
                                .to_is_folder = to.type() == FileType::folder,
                                .lock_file = lock.copy_of_file()};
  // This thread waits, and keeps the rename lock meanwhile.
  const Fd channel = control::ask<control::FromInit>(control::kHelperChannel, std::move(request));
  return Reply::from_errno(
      control::receive<control::Result>(channel.get()).value_or(control::Result{EXDEV}).error);
}

/// No lock keeps a folder from being replaced by a file, which may not be called `.git`. With a slash at the
/// end, the kernel renames nothing but a folder.
std::string entry_as_checked(const Location& location) {
  return location.type() == FileType::folder ? location.name + "/" : location.entry();
}

Reply rename_entry(Context& context, const Call& call, PathArgument old_name, PathArgument new_name,
                   unsigned flags) {
  Guard& guard = context.guard;
  Location from = context.locate(call, old_name.folder, old_name.index, Follow::never);
  divert_to_host(context, call, from);
  guard.require_folder(call, from);
  Location to = context.locate(call, new_name.folder, new_name.index, Follow::never);
  divert_to_host(context, call, to);
  guard.require_folder(call, to);
  if (from.is_dot()) return Reply::error(EBUSY);
  if (to.is_dot()) return Reply::error((flags & RENAME_NOREPLACE) != 0 ? EEXIST : EBUSY);
  const bool exchange = (flags & RENAME_EXCHANGE) != 0;
  if (!from.target) guard.require_target(call, from);
  if (!to.target && exchange) guard.require_target(call, to);
  if (to.target && (flags & RENAME_NOREPLACE) != 0 && !exchange) return Reply::error(EEXIST);
  guard.require_move(call, from, to);
  if (exchange) guard.require_move(call, to, from);
  if (to.target) guard.require_change(call, to, to.type());
  if ((flags & RENAME_WHITEOUT) != 0) guard.require_change(call, from, FileType::other);
  if (!from.is_changed_on_host && guard.is_writable_root(from)) return Reply::error(EROFS);
  if (!from.is_changed_on_host && !to.is_changed_on_host && guard.may_share_mount(from, to)) {
    const int result = renameat2(from.folder.get(), entry_as_checked(from).c_str(), to.folder.get(),
                                 (exchange ? entry_as_checked(to) : to.entry()).c_str(), flags);
    if (result == 0 || (errno != EXDEV && !is_held_by_old_mount(context, to))) return Reply::result(result);
  }
  const bool saves_dotfile = to.is_changed_on_host && guard.is_private(from) && S_ISREG(from.status.st_mode);
  if (saves_dotfile && (flags & ~RENAME_NOREPLACE) == 0) return move_file_to_host(context, call, from, to);
  if (guard.is_private(from) || guard.is_private(to)) return Reply::error(EXDEV);
  return rename_between_grants(guard.lock(), from, to, flags);
}

Reply link_entry(Context& context, const Call& call, PathArgument old_name, PathArgument new_name,
                 int flags) {
  if ((flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) != 0) return Reply::error(EINVAL);
  Guard& guard = context.guard;
  const int lookup = (flags & AT_EMPTY_PATH) | ((flags & AT_SYMLINK_FOLLOW) != 0 ? 0 : AT_SYMLINK_NOFOLLOW);
  const Location from = context.locate_at(call, old_name.folder, old_name.index, lookup);
  guard.require_target(call, from);
  const Location to = locate_free_name(context, call, new_name.folder, new_name.index);
  if (to.has_trailing_slash) return Reply::error(ENOENT);
  if (from.type() == FileType::folder) return Reply::error(EPERM);
  guard.require_change(call, to, from.type());
  // A hard link would make the file writable. For one outside the grants, EXDEV makes package managers copy
  // it.
  const auto refusal = guard.check_change(from, from.type());
  if (refusal && refusal->lacks_write_grant()) return Reply::error(EXDEV);
  guard.require_move(call, from, to);
  if (!guard.may_share_mount(from, to)) return Reply::error(EXDEV);
  return Reply::result(
      linkat(AT_FDCWD, magic_path(from.target).c_str(), to.folder.get(), to.name.c_str(), AT_SYMLINK_FOLLOW));
}

}  // namespace

std::vector<Handler> entry_handlers() {
  return {
      {{CORDON_CALL(mkdirat)},
       [](Context& context, const Call& call) { return make_folder(context, call, call.int_arg(0), 1); }},
      {{CORDON_CALL(mknodat)},
       [](Context& context, const Call& call) { return make_node(context, call, call.int_arg(0), 1); }},
      {{CORDON_CALL(symlinkat)},
       [](Context& context, const Call& call) { return make_symlink(context, call, call.int_arg(1), 2); }},
      {{CORDON_CALL(unlinkat)},
       [](Context& context, const Call& call) {
         return remove_entry(context, call, call.int_arg(0), 1, call.int_arg(2));
       }},
      {{CORDON_CALL(renameat)},
       [](Context& context, const Call& call) {
         return rename_entry(context, call, {call.int_arg(0), 1}, {call.int_arg(2), 3}, 0);
       }},
      {{CORDON_CALL(renameat2)},
       [](Context& context, const Call& call) {
         return rename_entry(context, call, {call.int_arg(0), 1}, {call.int_arg(2), 3},
                             static_cast<unsigned>(call.arg(4)));
       }},
      {{CORDON_CALL(linkat)},
       [](Context& context, const Call& call) {
         return link_entry(context, call, {call.int_arg(0), 1}, {call.int_arg(2), 3}, call.int_arg(4));
       }},
#ifdef SYS_mkdir
      {{CORDON_CALL(mkdir)},
       [](Context& context, const Call& call) { return make_folder(context, call, AT_FDCWD, 0); }},
      {{CORDON_CALL(mknod)},
       [](Context& context, const Call& call) { return make_node(context, call, AT_FDCWD, 0); }},
      {{CORDON_CALL(symlink)},
       [](Context& context, const Call& call) { return make_symlink(context, call, AT_FDCWD, 1); }},
      {{CORDON_CALL(unlink)},
       [](Context& context, const Call& call) { return remove_entry(context, call, AT_FDCWD, 0, 0); }},
      {{CORDON_CALL(rmdir)},
       [](Context& context, const Call& call) {
         return remove_entry(context, call, AT_FDCWD, 0, AT_REMOVEDIR);
       }},
      {{CORDON_CALL(rename)},
       [](Context& context, const Call& call) {
         return rename_entry(context, call, {AT_FDCWD, 0}, {AT_FDCWD, 1}, 0);
       }},
      {{CORDON_CALL(link)},
       [](Context& context, const Call& call) {
         return link_entry(context, call, {AT_FDCWD, 0}, {AT_FDCWD, 1}, 0);
       }},
#endif
  };
}

}  // namespace cordon
