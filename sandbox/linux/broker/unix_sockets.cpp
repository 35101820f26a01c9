// bind and connect on a Unix socket.

#include <linux/openat2.h>
#include <sched.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>

#include "base/siphash.hpp"
#include "sandbox/linux/broker/probes.hpp"
#include "sandbox/linux/broker/sockets.hpp"
#include "sandbox/linux/kernel/landlock.hpp"

/// clone(3) under the name that no sanitizer intercepts.
extern "C" int start_bare_thread(int (*run)(void*), void* stack, int flags, void* argument,
                                 ...) asm("__clone");

namespace cordon {
namespace {

constexpr size_t kPathOffset = offsetof(sockaddr_un, sun_path);

bool is_abstract(const SocketAddress& address) {
  return address.length <= kPathOffset ||
         reinterpret_cast<const char*>(&address.storage)[kPathOffset] == '\0';
}

struct Binding {
  int ruleset;
  int working_directory;
  mode_t umask;
  int socket;
  const sockaddr* address;
  socklen_t length;
};

/// It borrows its creator's thread-local storage, so it makes only raw system calls. errno is the result.
[[gnu::no_sanitize("address", "thread", "undefined")]] int bind_on_bare_thread(void* argument) {
  const auto* binding = static_cast<const Binding*>(argument);
  syscall(SYS_umask, binding->umask);
  if (syscall(SYS_fchdir, binding->working_directory) == 0 &&
      syscall(SYS_landlock_restrict_self, binding->ruleset, 0) == 0 &&
      syscall(SYS_bind, binding->socket, binding->address, binding->length) == 0)
    errno = 0;
  return 0;
}

/// Binds on a thread with a working directory and umask of its own, which containers let no pthread have. The
/// kernel resolves the path again (TOCTOU), so Landlock keeps that thread to `folder`.
int bind_in(const Fd& folder, const Fd& working_directory, mode_t mask, const Fd& socket,
            const SocketAddress& address) {
  const Fd ruleset = ruleset_for_binding_in(folder);
  Binding binding{ruleset.get(), working_directory.get(), mask, socket.get(), address.get(), address.length};
  alignas(16) std::array<char, 16384> stack;
  errno = EIO;
  start_bare_thread(bind_on_bare_thread, stack.data() + stack.size(),
                    CLONE_VM | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK, &binding);
  return errno;
}

/// Makes no file call with the mutex held, since one on a dead mount would keep the other threads waiting.
void remember_socket(BrokerMemory& memory, const Location& location) {
  auto made = std::make_shared<BrokerMemory::OwnSocket>();
  made->file = Fd(openat(location.folder.get(), location.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (fstat(made->file.get(), &made->status) != 0) return;
  std::unique_lock lock(memory.sockets_mutex);
  auto removed = memory.own_sockets;
  lock.unlock();
  std::erase_if(removed, [&](const auto& socket) {
    struct stat now {};
    return socket->status.st_dev != made->status.st_dev ||
           (fstat(socket->file.get(), &now) == 0 && now.st_nlink > 0);
  });
  lock.lock();
  for (const auto& socket : removed) std::erase(memory.own_sockets, socket);
  memory.own_sockets.push_back(std::move(made));
}

bool is_own_socket(const Context& context, const Location& location) {
  if (context.guard.is_private(location)) return true;
  const std::lock_guard lock(context.memory->sockets_mutex);
  return std::ranges::any_of(context.memory->own_sockets, [&](const auto& socket) {
    return socket->status.st_dev == location.status.st_dev && socket->status.st_ino == location.status.st_ino;
  });
}

/// An abstract name is free once its socket is closed, but the file that stands for it stays.
void remove_if_closed(Location& at) {
  const Fd probe(or_fail(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)));
  const SocketAddress address = SocketAddress::of_path(magic_path(at.target));
  if (connect(probe.get(), address.get(), address.length) != 0 && errno == ECONNREFUSED &&
      unlinkat(at.folder.get(), at.name.c_str(), 0) == 0)
    at.target.reset();
}

/// Waits while the listener's queue is full. `address` may be a magic path to `peer`, which must then stay
/// open.
Reply connect_directly(const Context& context, const Call& call, Fd socket, const SocketAddress& address,
                       Fd peer = {}) {
  return connect_on_worker(
      context, call, std::move(socket),
      [address, peer = std::make_shared<Fd>(std::move(peer))](Worker& worker, const Fd& held) {
        worker.interruptible = true;
        return connect_to(worker, held, address);
      });
}

/// One attempt, which fails with EAGAIN if the listener's queue is full.
int ask_gateway_to_connect(Worker& worker, const Fd& socket, const std::string& path, int flags) {
  Fd copy(or_fail(fcntl(socket.get(), F_DUPFD_CLOEXEC, 0)));
  fcntl(socket.get(), F_SETFL, flags | O_NONBLOCK);
  const std::shared_ptr<void> restore(nullptr, [&](void*) { fcntl(socket.get(), F_SETFL, flags); });
  return worker.ask(control::ConnectHostSocket{path, std::move(copy)}).error;
}

/// Landlock keeps the broker from the host's sockets, so the gateway connects. Any waiting is done here,
/// where a signal to the caller can end it.
int connect_through_gateway(Worker& worker, const Fd& socket, const std::string& path) {
  using namespace std::chrono;
  const int flags = fcntl(socket.get(), F_GETFL);
  timeval limit{};
  socklen_t size = sizeof limit;
  getsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, &size);
  const auto start = steady_clock::now();
  const auto may_wait = [&] {
    const duration<double> timeout = duration<double>(limit.tv_sec) + microseconds(limit.tv_usec);
    return (flags & O_NONBLOCK) == 0 && (timeout.count() == 0 || steady_clock::now() - start < timeout);
  };
  for (;; worker.pause_interruptibly()) {
    const int error = ask_gateway_to_connect(worker, socket, path, flags);
    if (error != EAGAIN || !may_wait()) return error;
  }
}

}  // namespace

std::string unix_path(const Context& context, const SocketAddress& address) {
  if (address.family() != AF_UNIX || address.length < kPathOffset) return {};
  if (address.length > sizeof(sockaddr_un)) throw CallError{EINVAL};
  const std::string_view name(reinterpret_cast<const char*>(&address.storage) + kPathOffset,
                              address.length - kPathOffset);
  if (!is_abstract(address)) return std::string(name.substr(0, name.find('\0')));
  if (context.options.has_namespaces) return {};
  std::uint64_t number = siphash({}, name);
  if (name.empty()) or_fail(getrandom(&number, sizeof number, 0));  // The caller wants any free name.
  const FileRules& rules = context.guard.rules();
  return rules.path_map.run_folder + "/dev/tmp/.abstract-" + std::to_string(number);
}

Reply bind_unix(Context& context, const Call& call, const Fd& socket, const SocketAddress& address) {
  const std::string path = unix_path(context, address);
  if (path.empty()) return Reply::error(EINVAL);
  Location at = context.resolver.locate(call, AT_FDCWD, path, Follow::never);
  context.guard.require_folder(call, at);
  if (at.target && is_abstract(address) && context.guard.is_private(at)) remove_if_closed(at);
  if (at.target) return Reply::error(EADDRINUSE);
  context.guard.require_change(call, at, FileType::socket);

  // Programs read the address back, so it is bound as written where that means the same to the broker.
  Fd working = call.descriptor(AT_FDCWD);
  context.resolver.rebase(working);
  const Fd same(open_resolving(working.get(), path.substr(0, path.rfind('/') + 1) + ".", O_PATH,
                               RESOLVE_NO_MAGICLINKS));
  const bool as_written = same && read_symlink(magic_path(same)) == read_symlink(magic_path(at.folder));
  const SocketAddress name = !as_written            ? SocketAddress::of_path(at.entry())
                             : is_abstract(address) ? SocketAddress::of_path(path)
                                                    : address;
  const int error = bind_in(at.folder, as_written ? working : at.folder, call.umask(), socket, name);
  if (error != 0) return Reply::error(error);
  if (!context.guard.is_private(at)) remember_socket(*context.memory, at);
  return Reply::result(0);
}

Reply connect_unix(Context& context, const Call& call, Fd socket, const SocketAddress& address) {
  const std::string path = unix_path(context, address);
  if (path.empty()) return connect_directly(context, call, std::move(socket), address);
  Location peer = context.resolver.locate(call, AT_FDCWD, path, Follow::yes);
  if (!peer.target && is_abstract(address)) return Reply::error(ECONNREFUSED);
  if (!peer.target) {
    const int error = peer.error != 0 ? peer.error : ENOENT;
    note_not_found(context, call, peer.path, error, ViolationKind::socket);
    return Reply::error(error);
  }
  if (!context.guard.check_read(peer)) {
    if (peer.type() != FileType::socket) return Reply::error(ECONNREFUSED);
    if (context.options.allow_all_unix_sockets || is_own_socket(context, peer)) {
      const SocketAddress handle = SocketAddress::of_path(magic_path(peer.target));
      return connect_directly(context, call, std::move(socket), handle, std::move(peer.target));
    }
  }
  const FileAccess access{.act = FileAccess::Act::connect, .path = peer.path, .aliases = peer.aliases};
  if (const auto refusal = check_access(context.guard.rules(), access))
    throw Refused{{ViolationKind::socket, "connect", peer.path, refusal->rule, refusal->grant}, EPERM};
  if (!peer.path.starts_with('/')) return Reply::error(ECONNREFUSED);  // A descriptor, as in /proc/self/fd.
  // Check the permission here, because a gateway that runs as root would bypass it.
  or_fail(faccessat(AT_FDCWD, magic_path(peer.target).c_str(), W_OK, 0));
  return connect_on_worker(context, call, std::move(socket),
                           [path = peer.path](Worker& worker, const Fd& held) {
                             return connect_through_gateway(worker, held, path);
                           });
}

}  // namespace cordon
