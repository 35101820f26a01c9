#include "sandbox/linux/outside/host_requests.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "base/signals.hpp"
#include "sandbox/net/sockets.hpp"
#include "sandbox/policy/file_access.hpp"

namespace cordon {
namespace {

/// Whether entries of both types may be written at `path`.
bool may_rename_at(const Survey& survey, const std::string& path, const std::array<FileType, 2>& types) {
  // No rule applies in a kept folder, so what comes out of one could hold any protected name.
  const bool is_in_grant =
      is_within_any(parent_of(path), survey.writable_roots) || survey.rules.is_changed_on_host(path);
  if (!is_in_grant || is_within_any(path, survey.rules.kept_folders)) return false;
  return std::ranges::none_of(types, [&](FileType type) {
    const FileAccess access{.act = FileAccess::Act::write, .path = path, .type = type};
    return type != FileType::missing && check_access(survey.rules, access, type_unless_silent);
  });
}

// These return an errno, or 0.

int rename_without_symlinks(control::RenameOnHost& request) {
  using Mode = control::RenameOnHost::Mode;
  const auto open_parent = [](const std::string& path) {
    return open_resolving(AT_FDCWD, parent_of(path), O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
  };
  const Fd old_folder = open_parent(request.from);
  const Fd new_folder = open_parent(request.to);
  if (!old_folder || !new_folder) return EXDEV;
  const bool exchanges = request.mode == Mode::exchange;
  // With a slash at the end, the kernel renames nothing but a folder.
  const std::string old_name = std::string(name_of(request.from)) + (request.from_is_folder ? "/" : "");
  const std::string new_name =
      std::string(name_of(request.to)) + (exchanges && request.to_is_folder ? "/" : "");
  const unsigned flags = exchanges                          ? RENAME_EXCHANGE
                         : request.mode == Mode::no_replace ? RENAME_NOREPLACE
                                                            : 0;
  return renameat2(old_folder.get(), old_name.c_str(), new_folder.get(), new_name.c_str(), flags) == 0
             ? 0
             : errno;
}

int change_without_symlinks(const std::string& path, control::ChangeOnHost::Act act, mode_t mode) {
  using enum control::ChangeOnHost::Act;
  const Fd folder = open_resolving(AT_FDCWD, parent_of(path), O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
  if (!folder) return errno;
  const std::string name(name_of(path));
  const int result = act == make_file ? mknodat(folder.get(), name.c_str(), S_IFREG | mode, 0)
                     : act == make_folder
                         ? mkdirat(folder.get(), name.c_str(), mode)
                         : unlinkat(folder.get(), name.c_str(), act == remove_folder ? AT_REMOVEDIR : 0);
  return result == 0 ? 0 : errno;
}

int change_if_allowed(const FileRules& rules, const std::string& path, control::ChangeOnHost::Act act,
                      mode_t mode) {
  using enum control::ChangeOnHost::Act;
  const bool removes = act == remove_file || act == remove_folder;
  const FileAccess access{
      .act = removes              ? FileAccess::Act::remove
             : act == make_folder ? FileAccess::Act::make_folder
                                  : FileAccess::Act::write,
      .path = path,
      .type = act == make_folder || act == remove_folder ? FileType::folder : FileType::other};
  if (!trace_unless_silent(path)) return EIO;
  if (check_access(rules, access, type_unless_silent) || is_within_any(path, rules.kept_folders))
    return EPERM;
  // The folders on the way to a granted dotfile may exist only in the command's own copy.
  if (const std::string folder = parent_of(path);
      !removes && rules.private_home.is_own_copy(folder) && type_at(folder) == FileType::missing)
    change_if_allowed(rules, folder, make_folder, S_IRWXU);
  return change_without_symlinks(path, act, mode);
}

int connect_without_symlinks(control::ConnectHostSocket& request) {
  // Closed before the reply: the peer must see the end as soon as the command closes its own copy.
  const Fd socket = std::move(request.socket);
  const Fd peer = open_resolving(AT_FDCWD, request.path, O_PATH, RESOLVE_NO_SYMLINKS);
  if (!peer) return errno;
  const SocketAddress address = SocketAddress::of_path("/proc/thread-self/fd/" + std::to_string(peer.get()));
  return ::connect(socket.get(), address.get(), address.length) == 0 ? 0 : errno;
}

}  // namespace

template <typename Request>
void HostRequests::reply_from_thread(Request request, int (*act)(Request&)) {
  constexpr long kMaxThreads = 256;
  if (threads_.use_count() > kMaxThreads) return control::reply_to(request, {EAGAIN});
  const auto shared = std::make_shared<Request>(std::move(request));
  try {
    const BlockedSignals blocked;
    std::thread([shared, act, counted = threads_] { control::reply_to(*shared, {act(*shared)}); }).detach();
  } catch (const std::system_error&) {
    control::reply_to(*shared, {EAGAIN});
  }
}

void HostRequests::change(const control::ChangeOnHost& request,
                          const std::function<void()>& renew_mounts) const {
  using enum control::ChangeOnHost::Act;
  const bool removes_in_grant = (request.act == remove_file || request.act == remove_folder) &&
                                is_within_any(parent_of(request.path), survey_.writable_roots);
  if (!survey_.rules.is_changed_on_host(request.path) && !removes_in_grant)
    return control::reply_to(request, {EPERM});
  const int error = change_if_allowed(survey_.rules, request.path, request.act, request.mode);
  if (error == 0 || error == EEXIST || error == ENOENT) renew_mounts();
  control::reply_to(request, {error});
}

void HostRequests::rename(control::RenameOnHost request, const std::function<void()>& renew_mounts) {
  const FileType moved = type_unless_silent(request.from);
  const FileType replaced = type_unless_silent(request.to);
  if (moved == FileType::missing) return control::reply_to(request, {ENOENT});
  const bool exchanges = request.mode == control::RenameOnHost::Mode::exchange;
  if (!may_rename_at(survey_, request.from, {moved, exchanges ? replaced : moved}) ||
      !may_rename_at(survey_, request.to, {moved, replaced}))
    return control::reply_to(request, {EXDEV});
  if (!survey_.rules.is_changed_on_host(request.from) && !survey_.rules.is_changed_on_host(request.to))
    return reply_from_thread(std::move(request), rename_without_symlinks);
  const int error = rename_without_symlinks(request);
  if (error == 0) renew_mounts();
  control::reply_to(request, {error});
}

void HostRequests::connect(control::ConnectHostSocket request) {
  const FileAccess access{.act = FileAccess::Act::connect, .path = request.path};
  if (check_access(survey_.rules, access)) return control::reply_to(request, {EPERM});
  reply_from_thread(std::move(request), connect_without_symlinks);
}

}  // namespace cordon
