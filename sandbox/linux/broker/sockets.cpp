// bind, connect and socketpair. A connect is never left to the kernel: the caller could swap the address
// or the socket for a Unix one after the check (TOCTOU).

#include "sandbox/net/sockets.hpp"

#include <linux/openat2.h>
#include <sched.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <memory>
#include <thread>

#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/broker/probes.hpp"
#include "sandbox/linux/broker/worker.hpp"

namespace cordon {
namespace {

constexpr size_t kPathOffset = offsetof(sockaddr_un, sun_path);

SocketAddress read_address(const Call& call) {
  SocketAddress address;
  address.length = static_cast<socklen_t>(call.arg(2));
  if (address.length > sizeof address.storage) throw CallError{EINVAL};
  call.read(call.arg(1), &address.storage, address.length);
  return address;
}

/// Empty for other families, and for abstract names, which the network namespace confines.
std::string unix_path(const SocketAddress& address) {
  if (address.family() != AF_UNIX || address.length <= kPathOffset) return {};
  if (address.length > sizeof(sockaddr_un)) throw CallError{EINVAL};
  const char* path = reinterpret_cast<const char*>(&address.storage) + kPathOffset;
  return {path, strnlen(path, address.length - kPathOffset)};
}

int option_of(const Fd& socket, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  or_fail(getsockopt(socket.get(), SOL_SOCKET, name, &value, &size));
  return value;
}

/// Binds on a thread with a working directory and umask of its own.
int bind_from(const Fd& folder, mode_t mask, const Fd& socket, const SocketAddress& address) {
  int error = 0;
  std::thread([&] {
    const bool moved = unshare(CLONE_FS) == 0 && fchdir(folder.get()) == 0;
    if (moved) umask(mask);
    if (!moved || bind(socket.get(), address.get(), address.length) != 0) error = errno;
  }).join();
  return error;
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

Reply bind_socket(Context& context, const Call& call) {
  const SocketAddress address = read_address(call);
  const std::string path = unix_path(address);
  if (const auto endpoint = address.endpoint();
      endpoint && endpoint->port != 0 && call.int_arg(0) >= 0 &&
      option_of(call.descriptor(call.int_arg(0)), SO_TYPE) == SOCK_STREAM)
    control::send<control::FromInit>(control::kHelperChannel, control::Bound{endpoint->port});
  if (path.empty()) return Reply::continue_in_kernel();  // Landlock refuses a path that is put there later.
  const Fd socket = call.descriptor(call.int_arg(0));
  if (option_of(socket, SO_DOMAIN) != AF_UNIX) return Reply::continue_in_kernel();
  const Location at = context.resolver.locate(call, AT_FDCWD, path, Follow::never);
  context.guard.require_folder(call, at);
  if (at.target) return Reply::error(EADDRINUSE);
  context.guard.require_change(call, at, FileType::socket);
  // Programs read the address back, so it is bound as written where that means the same to the broker.
  Fd working = call.descriptor(AT_FDCWD);
  context.resolver.rebase(working);
  const Fd same(open_resolving(working.get(), path.substr(0, path.rfind('/') + 1) + ".", O_PATH,
                               RESOLVE_NO_MAGICLINKS));
  const bool as_written = same && read_symlink(magic_path(same)) == parent_of(at.path);
  const int error = as_written
                        ? bind_from(working, call.umask(), socket, address)
                        : bind_from(at.folder, call.umask(), socket, SocketAddress::of_path(at.entry()));
  if (error != 0) return Reply::error(error);
  if (!context.guard.is_private(at)) remember_socket(*context.memory, at);
  return Reply::result(0);
}

/// Waits while the listener's queue is full.
Reply connect_directly(const Call& call, Fd socket, const SocketAddress& address, Fd peer = {}) {
  // `address` may be a magic path to `peer`, which must then stay open.
  auto held = std::make_shared<std::pair<Fd, Fd>>(std::move(socket), std::move(peer));
  return Worker::defer(call, [held, address](Worker& worker) {
    worker.interruptible = true;
    return Reply::result(
        worker.retry([&] { return connect(held->first.get(), address.get(), address.length); }));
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
Reply connect_through_gateway(const Call& call, Fd socket, const std::string& path) {
  return Worker::defer(call, [held = std::make_shared<Fd>(std::move(socket)), path](Worker& worker) {
    using namespace std::chrono;
    const int flags = fcntl(held->get(), F_GETFL);
    timeval limit{};
    socklen_t size = sizeof limit;
    getsockopt(held->get(), SOL_SOCKET, SO_SNDTIMEO, &limit, &size);
    const auto start = steady_clock::now();
    const auto may_wait = [&] {
      const duration<double> timeout = duration<double>(limit.tv_sec) + microseconds(limit.tv_usec);
      return (flags & O_NONBLOCK) == 0 && (timeout.count() == 0 || steady_clock::now() - start < timeout);
    };
    for (;; worker.pause_interruptibly()) {
      const int error = ask_gateway_to_connect(worker, *held, path, flags);
      if (error != EAGAIN || !may_wait()) return Reply::from_errno(error);
    }
  });
}

Reply connect_to_path(Context& context, const Call& call, Fd socket, const std::string& path) {
  Location peer = context.resolver.locate(call, AT_FDCWD, path, Follow::yes);
  if (!peer.target) {
    const int error = peer.error != 0 ? peer.error : ENOENT;
    note_not_found(context, call, peer.path, error, ViolationKind::socket);
    return Reply::error(error);
  }
  if (!context.guard.check_read(peer)) {
    if (peer.type() != FileType::socket) return Reply::error(ECONNREFUSED);
    if (context.options.allow_all_unix_sockets || is_own_socket(context, peer)) {
      const SocketAddress address = SocketAddress::of_path(magic_path(peer.target));
      return connect_directly(call, std::move(socket), address, std::move(peer.target));
    }
  }
  const FileAccess access{.act = FileAccess::Act::connect, .path = peer.path, .aliases = peer.aliases};
  if (const auto refusal = check_access(context.guard.rules(), access))
    throw Refused{{ViolationKind::socket, "connect", peer.path, refusal->rule, refusal->grant}, EPERM};
  if (!peer.path.starts_with('/')) return Reply::error(ECONNREFUSED);  // A descriptor, as in /proc/self/fd.
  // Check the permission here, because a gateway that runs as root would bypass it.
  or_fail(faccessat(AT_FDCWD, magic_path(peer.target).c_str(), W_OK, 0));
  return connect_through_gateway(call, std::move(socket), peer.path);
}

Reply connect_socket(Context& context, const Call& call) {
  if (call.int_arg(0) < 0) return Reply::error(EBADF);
  Fd socket = call.descriptor(call.int_arg(0));
  const SocketAddress address = read_address(call);
  const int family = option_of(socket, SO_DOMAIN);
  if (family == AF_INET || family == AF_INET6) return connect_ip(call, std::move(socket), address);
  const std::string path = family == AF_UNIX ? unix_path(address) : "";
  return path.empty() ? connect_directly(call, std::move(socket), address)
                      : connect_to_path(context, call, std::move(socket), path);
}

/// A SOCK_DGRAM pair could still send to any path, so the command gets a SOCK_SEQPACKET pair, which cannot.
Reply make_packet_pair(Context& /*context*/, const Call& call) {
  constexpr int kTypeMask = 0xf;
  const int flags = call.int_arg(1) & ~kTypeMask;
  std::array<int, 2> ends{};
  or_fail(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, call.int_arg(2), ends.data()));
  const std::array<Fd, 2> owned{Fd(ends[0]), Fd(ends[1])};
  for (size_t i = 0; i < ends.size(); ++i) ends[i] = call.install(owned[i], (flags & SOCK_CLOEXEC) != 0);
  call.write(call.arg(3), ends.data(), sizeof ends);
  return Reply::result(0);
}

}  // namespace

std::vector<Handler> socket_handlers(const FilterOptions& options) {
  std::vector<Handler> handlers{{{CORDON_CALL(bind)}, bind_socket}, {{CORDON_CALL(connect)}, connect_socket}};
  for (const int type : {SOCK_DGRAM, SOCK_RAW}) {
    if (options.allow_all_unix_sockets) break;
    handlers.push_back(
        {{CORDON_CALL(socketpair), {equals(0, AF_UNIX), equals(1, type, 0xf)}}, make_packet_pair});
  }
  return handlers;
}

}  // namespace cordon
