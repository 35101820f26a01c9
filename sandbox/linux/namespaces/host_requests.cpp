#include "sandbox/linux/namespaces/host_requests.hpp"

#include <fcntl.h>
#include <linux/openat2.h>

#include <cstdio>
#include <thread>

#include "base/signals.hpp"
#include "sandbox/net/sockets.hpp"
#include "sandbox/policy/file_access.hpp"

namespace cordon {
namespace {

/// Empty unless entries of both types may be written at `path`.
Fd open_writable_parent(const Survey& survey, const std::string& path, const std::array<FileType, 2>& types) {
  // No rule applies in a kept folder, so what comes out of one could hold any protected name.
  if (!is_within_any(parent_of(path), survey.writable_roots) ||
      is_within_any(path, survey.rules.kept_folders))
    return {};
  for (const FileType type : types) {
    const FileAccess access{.act = FileAccess::Act::write, .path = path, .type = type};
    if (type != FileType::missing && check_access(survey.rules, access)) return {};
  }
  return open_resolving(AT_FDCWD, parent_of(path), O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
}

/// Returns an errno, or 0.
int connect_without_symlinks(const Fd& socket, const std::string& path) {
  const Fd peer = open_resolving(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);
  if (!peer) return errno;
  const SocketAddress address = SocketAddress::of_path("/proc/thread-self/fd/" + std::to_string(peer.get()));
  return ::connect(socket.get(), address.get(), address.length) == 0 ? 0 : errno;
}

}  // namespace

int rename_on_host(const Survey& survey, const control::RenameOnHost& request) {
  using Mode = control::RenameOnHost::Mode;
  const FileType moved = type_at(request.from);
  const FileType replaced = type_at(request.to);
  if (moved == FileType::missing) return ENOENT;
  const bool exchanges = request.mode == Mode::exchange;
  const Fd old_folder = open_writable_parent(survey, request.from, {moved, exchanges ? replaced : moved});
  const Fd new_folder = open_writable_parent(survey, request.to, {moved, replaced});
  if (!old_folder || !new_folder) return EXDEV;

  const std::string old_name(name_of(request.from));
  const std::string new_name(name_of(request.to));
  const unsigned flags = exchanges                          ? RENAME_EXCHANGE
                         : request.mode == Mode::no_replace ? RENAME_NOREPLACE
                                                            : 0;
  return renameat2(old_folder.get(), old_name.c_str(), new_folder.get(), new_name.c_str(), flags) == 0
             ? 0
             : errno;
}

void HostSocketConnector::connect(control::ConnectHostSocket request) {
  constexpr long kMaxThreads = 256;
  const FileAccess access{.act = FileAccess::Act::connect, .path = request.path};
  if (check_access(rules_, access)) return control::reply_to(request, {EPERM});
  if (threads_.use_count() > kMaxThreads) return control::reply_to(request, {EAGAIN});

  const auto shared = std::make_shared<control::ConnectHostSocket>(std::move(request));
  try {
    const BlockedSignals blocked;
    std::thread([shared, counted = threads_] {
      const int error = connect_without_symlinks(shared->socket, shared->path);
      shared->socket.reset();  // The peer must see the end as soon as the command closes its own copy.
      control::reply_to(*shared, {error});
    }).detach();
  } catch (const std::system_error&) {
    control::reply_to(*shared, {EAGAIN});
  }
}

}  // namespace cordon
