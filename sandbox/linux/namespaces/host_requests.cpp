#include "sandbox/linux/namespaces/host_requests.hpp"

#include <fcntl.h>
#include <linux/openat2.h>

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
  if (!is_within_any(parent_of(path), survey.writable_roots) ||
      is_within_any(path, survey.rules.kept_folders))
    return false;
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

void HostRequests::rename(control::RenameOnHost request) {
  const FileType moved = type_unless_silent(request.from);
  const FileType replaced = type_unless_silent(request.to);
  if (moved == FileType::missing) return control::reply_to(request, {ENOENT});
  const bool exchanges = request.mode == control::RenameOnHost::Mode::exchange;
  if (!may_rename_at(survey_, request.from, {moved, exchanges ? replaced : moved}) ||
      !may_rename_at(survey_, request.to, {moved, replaced}))
    return control::reply_to(request, {EXDEV});
  reply_from_thread(std::move(request), rename_without_symlinks);
}

void HostRequests::connect(control::ConnectHostSocket request) {
  const FileAccess access{.act = FileAccess::Act::connect, .path = request.path};
  if (check_access(survey_.rules, access)) return control::reply_to(request, {EPERM});
  reply_from_thread(std::move(request), connect_without_symlinks);
}

}  // namespace cordon
