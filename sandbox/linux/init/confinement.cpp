#include "sandbox/linux/init/confinement.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "sandbox/linux/kernel/abi.hpp"

namespace cordon {
namespace {

/// A Landlock rule is tied to an inode, and a grant must keep working when the host replaces its file or
/// folder. So the top-level folder, such as /home, gets a rule too. The mounts narrow it from there.
std::string top_level_folder_of(const std::string& path) {
  const Components names = components_of(path);
  std::string folder = path_of(names, names.empty() ? 0 : 1);
  return type_at(folder) == FileType::folder ? folder : "/";
}

}  // namespace

std::vector<SyscallMatch> init_syscalls(const FilterOptions& options) {
  constexpr std::uint64_t kSocketType = 0xf;
  // clang-format off
  std::vector<SyscallMatch> calls{
      {CORDON_CALL(timer_create)}, {CORDON_CALL(timer_settime)}, {CORDON_CALL(timer_delete)},
      {CORDON_CALL(landlock_create_ruleset)}, {CORDON_CALL(landlock_add_rule)}, {CORDON_CALL(landlock_restrict_self)},

      // The processes in the sandbox, and their notifications.
      {CORDON_CALL(wait4)}, {CORDON_CALL(kill)}, {CORDON_CALL(getpgid)}, {CORDON_CALL(pidfd_send_signal)},
      {CORDON_CALL(ptrace), {equals(0, PTRACE_DETACH)}}, {CORDON_CALL(process_vm_readv)},
      {CORDON_CALL(process_vm_writev)}, {CORDON_CALL(pidfd_open)}, {CORDON_CALL(pidfd_getfd)},
      {CORDON_CALL(ioctl), {equals(1, SECCOMP_IOCTL_NOTIF_RECV)}},
      {CORDON_CALL(ioctl), {equals(1, SECCOMP_IOCTL_NOTIF_SEND)}},
      {CORDON_CALL(ioctl), {equals(1, SECCOMP_IOCTL_NOTIF_ADDFD)}},
      {CORDON_CALL(ioctl), {equals(1, SECCOMP_IOCTL_NOTIF_ID_VALID)}},
      {CORDON_CALL(ioctl), {equals(1, abi::kSeccompNotifySetFlags)}},

      // Descriptors.
      {CORDON_CALL(dup3)}, {CORDON_CALL(pread64)}, {CORDON_CALL(pwrite64)},
      {CORDON_CALL(fcntl), {equals(1, F_GETFL)}}, {CORDON_CALL(fcntl), {equals(1, F_SETFL)}},
      {CORDON_CALL(fcntl), {equals(1, F_DUPFD_CLOEXEC)}}, {CORDON_CALL(fcntl), {equals(1, F_OFD_SETLK)}},

      // Looking at files.
      {CORDON_CALL(openat)}, {CORDON_CALL(openat2)}, {CORDON_CALL(fstat)}, {CORDON_CALL(newfstatat)},
      {CORDON_CALL(statfs)}, {CORDON_CALL(readlinkat)}, {CORDON_CALL(getdents64)}, {CORDON_CALL(faccessat)},
      {CORDON_CALL(faccessat2)}, {CORDON_CALL(fchdir)}, {CORDON_CALL(statx)}, {CORDON_CALL(getxattr)},
      {CORDON_CALL(fstatfs)},

      // Changing them for the command.
      {CORDON_CALL(umask)}, {CORDON_CALL(mkdirat)}, {CORDON_CALL(mknodat)}, {CORDON_CALL(symlinkat)},
      {CORDON_CALL(linkat)}, {CORDON_CALL(unlinkat)}, {CORDON_CALL(renameat)}, {CORDON_CALL(renameat2)},
      {CORDON_CALL(fchmodat)}, {CORDON_CALL(fchownat)}, {CORDON_CALL(utimensat)}, {CORDON_CALL(ftruncate)},
      {CORDON_CALL(setxattr)}, {CORDON_CALL(removexattr)},

      // Sockets. Unless it makes the command's, it creates only TCP sockets and connected pairs.
      {CORDON_CALL(socket), {equals(0, AF_INET), equals(1, SOCK_STREAM, kSocketType)}},
      {CORDON_CALL(socket), {equals(0, AF_INET6), equals(1, SOCK_STREAM, kSocketType)}},
      {CORDON_CALL(socketpair), {equals(0, AF_UNIX), equals(1, SOCK_SEQPACKET, kSocketType)}},
      {CORDON_CALL(bind)}, {CORDON_CALL(connect)}, {CORDON_CALL(getsockopt)}, {CORDON_CALL(setsockopt)},
      {CORDON_CALL(sendmsg)}, {CORDON_CALL(recvmsg)}, {CORDON_CALL(shutdown)},
      {CORDON_CALL(listen)}, {CORDON_CALL(accept4)}, {CORDON_CALL(getsockname)},
  };
  if (!options.has_namespaces) {
    calls.insert(calls.end(), {
        {CORDON_CALL(tgkill)}, {CORDON_CALL(listxattr)}, {CORDON_CALL(memfd_create)},
        {CORDON_CALL(ioctl), {equals(1, TIOCGPTN)}}, {CORDON_CALL(ioctl), {equals(1, TIOCGPTPEER)}}});
  }
  // clang-format on
  if (options.makes_sockets) {
    for (const int family : {AF_UNIX, AF_NETLINK})
      calls.push_back({CORDON_CALL(socket), {equals(0, family)}});
    for (const int family : {AF_INET, AF_INET6}) {
      if (options.has_namespaces)
        calls.push_back({CORDON_CALL(socket), {equals(0, family), equals(1, SOCK_DGRAM, kSocketType)}});
    }
  }
  return with_runtime_syscalls(std::move(calls));
}

LandlockDomain init_domain(const control::Launch& launch) {
  const FileRules& rules = launch.rules;
  const PathMap& map = rules.path_map;
  LandlockDomain domain{.writable = map.is_on() ? std::vector{map.run_folder} : rules.private_folders,
                        .openable = map.is_on() ? std::vector<std::string>{"/proc"} : own_devices_and_proc(),
                        .blocks_outside_sockets = !launch.options.allow_all_unix_sockets};
  if (!map.home_copy.empty()) domain.writable.push_back(map.home_copy);
  for (const std::string& path : map.visible) {
    if (is_within(path, "/dev") && !is_within(path, "/dev/shm")) domain.openable.push_back(path);
  }
  for (const std::string& root : launch.writable_roots) {
    // If the top-level folder is hidden, its rule is on the cover. That rule misses a file inherited as
    // stdin, and is lost when the cover is mounted again.
    domain.writable.push_back(root);
    if (!is_within_any(root, rules.kept_folders) || type_at(root) == FileType::missing)
      domain.writable.push_back(top_level_folder_of(root));
  }
  // So that init can remove the run folder.
  if (map.is_on()) domain.removable = parent_of(map.run_folder);
  domain.writable.insert(domain.writable.end(), launch.grantable_folders.begin(),
                         launch.grantable_folders.end());
  return domain;
}

}  // namespace cordon
