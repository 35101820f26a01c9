// Calls that make, remove or move a name.

#include <cstdio>

#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/init/control.hpp"

namespace cordon {
namespace {

/// A name that is taken is no violation: `mkdir -p` tries every folder on its way.
Location locate_free_name(Context& context, const Call& call, int folder, size_t path) {
  Location location = context.locate(call, folder, path, Follow::never);
  context.guard.require_folder(call, location);
  if (location.target) throw CallError{EEXIST};
  return location;
}

Reply make_folder(Context& context, const Call& call, int folder, size_t path) {
  const Location at = locate_free_name(context, call, folder, path);
  const auto refusal = context.guard.refuse_change(at, FileType::folder);
  if (refusal && !(refusal->grant == Grant::write && context.guard.rules().leads_to_grant(at.path))) {
    context.guard.refuse(call, at.path, *refusal);
  }
  umask(call.umask());
  return Reply::result(mkdirat(at.folder.get(), at.name.c_str(), static_cast<mode_t>(call.arg(path + 1))));
}

Reply make_node(Context& context, const Call& call, int folder, size_t path) {
  const Location at = locate_free_name(context, call, folder, path);
  context.guard.require_change(call, at, FileType::other);
  umask(call.umask());
  return Reply::result(
      syscall(SYS_mknodat, at.folder.get(), at.entry().c_str(), call.arg(path + 1), call.arg(path + 2)));
}

Reply make_symlink(Context& context, const Call& call, int folder, size_t path) {
  const std::string text = call.read_string(call.arg(0));
  if (text.empty()) return Reply::error(ENOENT);
  const Location at = locate_free_name(context, call, folder, path);
  context.guard.require_change(call, at, FileType::symlink);
  return Reply::result(symlinkat(text.c_str(), at.folder.get(), at.entry().c_str()));
}

Reply remove_entry(Context& context, const Call& call, int folder, size_t path, int flags) {
  if ((flags & ~AT_REMOVEDIR) != 0) return Reply::error(EINVAL);
  const Location at = context.locate(call, folder, path, Follow::never);
  context.guard.require_target(call, at);
  // The kernel removes no dot, and nothing of the wrong kind; `rm` tries unlink on folders first.
  const bool is_folder = at.type() == FileType::folder;
  if (!at.is_dot() && is_folder != (flags == AT_REMOVEDIR)) return Reply::error(is_folder ? EISDIR : ENOTDIR);
  if (!at.is_dot()) context.guard.require_change(call, at, at.type());
  return Reply::result(unlinkat(at.folder.get(), at.entry().c_str(), flags));
}

struct PathArgument {
  int folder;
  size_t index;
};

/// Each grant is a mount, and the kernel renames within one only. The host may have both on one.
Reply rename_between_grants(const Context& context, const Location& from, const Location& to,
                            unsigned flags) {
  for (const Location* end : {&from, &to}) or_fail(faccessat(end->folder.get(), ".", W_OK, 0));
  if ((from.has_trailing_slash || to.has_trailing_slash) && from.type() != FileType::folder)
    return Reply::error(ENOTDIR);
  // This waits here and not on another thread, because no other change may come between.
  const auto reply =
      receive_message(ask(context.control, {Message::Type::rename, flags, {from.path, to.path}}).get());
  if (!reply) return Reply::error(EXDEV);
  return reply->number == 0 ? Reply::result(0) : Reply::error(static_cast<int>(reply->number));
}

Reply rename_entry(Context& context, const Call& call, PathArgument old_name, PathArgument new_name,
                   unsigned flags) {
  const Guard& guard = context.guard;
  const Location from = context.locate(call, old_name.folder, old_name.index, Follow::never);
  guard.require_folder(call, from);
  const Location to = context.locate(call, new_name.folder, new_name.index, Follow::never);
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
  const int result =
      renameat2(from.folder.get(), from.entry().c_str(), to.folder.get(), to.entry().c_str(), flags);
  if (result == 0 || errno != EXDEV) return Reply::result(result);
  if (guard.is_private(from) || guard.is_private(to)) return Reply::error(EXDEV);
  return rename_between_grants(context, from, to, flags);
}

Reply link_entry(Context& context, const Call& call, PathArgument old_name, PathArgument new_name,
                 int flags) {
  if ((flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) != 0) return Reply::error(EINVAL);
  const Guard& guard = context.guard;
  const int lookup = (flags & AT_EMPTY_PATH) | ((flags & AT_SYMLINK_FOLLOW) != 0 ? 0 : AT_SYMLINK_NOFOLLOW);
  const Location from = context.locate_at(call, old_name.folder, old_name.index, lookup);
  guard.require_target(call, from);
  const Location to = locate_free_name(context, call, new_name.folder, new_name.index);
  if (to.has_trailing_slash) return Reply::error(ENOENT);
  if (from.type() == FileType::folder) return Reply::error(EPERM);
  guard.require_change(call, to, from.type());
  // A second name is a way to write the file. From outside the grants, EXDEV makes package managers copy.
  const auto refusal = guard.refuse_change(from, from.type());
  if (refusal && refusal->grant == Grant::write) return Reply::error(EXDEV);
  guard.require_move(call, from, to);
  return Reply::result(linkat(AT_FDCWD, path_through(from.target).c_str(), to.folder.get(), to.name.c_str(),
                              AT_SYMLINK_FOLLOW));
}

}  // namespace

std::vector<Handler> entry_handlers() {
  return {
      {{CORDON_CALL(mkdirat)}, [](auto& x, auto& c) { return make_folder(x, c, c.int_arg(0), 1); }},
      {{CORDON_CALL(mknodat)}, [](auto& x, auto& c) { return make_node(x, c, c.int_arg(0), 1); }},
      {{CORDON_CALL(symlinkat)}, [](auto& x, auto& c) { return make_symlink(x, c, c.int_arg(1), 2); }},
      {{CORDON_CALL(unlinkat)},
       [](auto& x, auto& c) { return remove_entry(x, c, c.int_arg(0), 1, c.int_arg(2)); }},
      {{CORDON_CALL(renameat)},
       [](auto& x, auto& c) {
         return rename_entry(x, c, {c.int_arg(0), 1}, {c.int_arg(2), 3}, 0);
       }},
      {{CORDON_CALL(renameat2)},
       [](auto& x, auto& c) {
         return rename_entry(x, c, {c.int_arg(0), 1}, {c.int_arg(2), 3}, static_cast<unsigned>(c.arg(4)));
       }},
      {{CORDON_CALL(linkat)},
       [](auto& x, auto& c) {
         return link_entry(x, c, {c.int_arg(0), 1}, {c.int_arg(2), 3}, c.int_arg(4));
       }},
#ifdef SYS_mkdir
      {{CORDON_CALL(mkdir)}, [](auto& x, auto& c) { return make_folder(x, c, AT_FDCWD, 0); }},
      {{CORDON_CALL(mknod)}, [](auto& x, auto& c) { return make_node(x, c, AT_FDCWD, 0); }},
      {{CORDON_CALL(symlink)}, [](auto& x, auto& c) { return make_symlink(x, c, AT_FDCWD, 1); }},
      {{CORDON_CALL(unlink)}, [](auto& x, auto& c) { return remove_entry(x, c, AT_FDCWD, 0, 0); }},
      {{CORDON_CALL(rmdir)}, [](auto& x, auto& c) { return remove_entry(x, c, AT_FDCWD, 0, AT_REMOVEDIR); }},
      {{CORDON_CALL(rename)},
       [](auto& x, auto& c) {
         return rename_entry(x, c, {AT_FDCWD, 0}, {AT_FDCWD, 1}, 0);
       }},
      {{CORDON_CALL(link)},
       [](auto& x, auto& c) {
         return link_entry(x, c, {AT_FDCWD, 0}, {AT_FDCWD, 1}, 0);
       }},
#endif
  };
}

}  // namespace cordon
