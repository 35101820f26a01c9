#include "sandbox/linux/broker/broker.hpp"

#include <poll.h>
#include <sys/syscall.h>

#include "sandbox/linux/kernel/abi.hpp"

namespace cordon {
namespace {

Reply deny_syscall(const Call& call, ViolationKind kind, const std::string& target, std::string_view what) {
  report({kind, std::string(call.name), target, "the sandbox refuses " + std::string(what)});
  return Reply::error(EPERM);
}

}  // namespace

Location Context::locate_at(const Call& call, int folder, size_t index, int flags) const {
  if ((flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) != 0) throw CallError{EINVAL};
  const std::string path = call.read_string(call.arg(index));
  if (path.empty() && (flags & AT_EMPTY_PATH) != 0)
    return Resolver::locate_descriptor(call.descriptor(folder));
  return resolver.locate(call, folder, path, (flags & AT_SYMLINK_NOFOLLOW) != 0 ? Follow::no : Follow::yes);
}

std::vector<Handler> all_handlers(const FilterOptions& options) {
  std::vector<Handler> all;
  for (const auto& family : {open_handlers(options), entry_handlers(), attribute_handlers(),
                             socket_handlers(options), signal_handlers(options), limit_handlers(options)}) {
    all.insert(all.end(), family.begin(), family.end());
  }
  return all;
}

std::vector<SyscallMatch> observed_syscalls(const FilterOptions& options) {
  std::vector<SyscallMatch> observed;
  for (Handler& handler : all_handlers(options)) observed.push_back(std::move(handler.match));
  return observed;
}

Broker::Broker(const control::Launch& launch, Fd listener, int proc, Fd lock_file)
    : listener_(std::move(listener)),
      architecture_(launch.architecture),
      lock_(std::move(lock_file)),
      context_{.resolver = Resolver(proc, launch.options.allow_nested_user_namespaces),
               .guard = Guard(launch.rules, lock_),
               .options = launch.options,
               .landlock_abi = launch.landlock_abi,
               .proc = proc},
      handlers_(all_handlers(launch.options)),
      refused_(refused_syscalls(launch.options)) {
  // From Linux 6.6 the caller and the broker hand one CPU back and forth, which is several times faster.
  ioctl(listener_.get(), abi::kSeccompNotifySetFlags, abi::kSeccompNotifySyncWakeUp);
}

void Broker::run() {
  for (;;) {
    seccomp_notif request{};
    if (ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &request) == 0) {
      Call call(request, listener_.get(), context_.proc);
      call.answer([&] { return dispatch(call); });
      continue;
    }
    // Either a signal interrupted the call before it was received, or the last process has ended.
    pollfd state{listener_.get(), POLLIN, 0};
    if (poll(&state, 1, 0) > 0 && (state.revents & POLLHUP) != 0) return;
  }
}

Reply Broker::dispatch(Call& call) {
  const seccomp_data& data = call.data();
  if (!is_native_call(data, architecture_)) {
    call.name = "syscall";
    return deny_syscall(call, ViolationKind::syscall, "32-bit system call", "calls through another ABI");
  }
  for (const RefusedSyscall& row : refused_) {
    if (!row.match.matches(data)) continue;
    call.name = row.match.name;
    if (data.nr == SYS_socket || data.nr == SYS_socketpair) {
      return deny_syscall(call, ViolationKind::socket, "address family " + std::to_string(call.int_arg(0)),
                          row.what);
    }
    return deny_syscall(call, ViolationKind::syscall, std::string(call.name), row.what);
  }
  for (const Handler& handler : handlers_) {
    if (!handler.match.matches(data)) continue;
    call.name = handler.match.name;
    return lock_.run([&] { return handler.handle(context_, call); });
  }
  return Reply::error(ENOSYS);
}

}  // namespace cordon
