#include <fcntl.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/io_uring.h>
#include <linux/keyctl.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <functional>
#include <map>

#include "probe.hpp"

namespace probe {
namespace {

long child_made_by(long pid) {
  if (pid == 0) _exit(0);
  return pid < 0 ? pid : waitpid(static_cast<pid_t>(pid), nullptr, 0);
}

#ifdef __x86_64__
long i386_unix_socket() {
  constexpr long kSocket = 359;
  long result = kSocket;
  asm volatile("int $0x80"
               : "+a"(result)
               : "b"(AF_UNIX), "c"(SOCK_STREAM), "d"(0)
               : "memory", "r8", "r9", "r10", "r11");
  errno = static_cast<int>(-result);
  return static_cast<int>(result);
}
#endif

long send_datagram_from_pair(const std::string& path) {
  std::array<int, 2> pair{};
  char byte = 0;
  if (socketpair(AF_UNIX, SOCK_DGRAM, 0, pair.data()) != 0 || write(pair[0], "x", 1) != 1 ||
      read(pair[1], &byte, 1) != 1)
    return -1;
  const UnixAddress address(path);
  return sendto(pair[0], "escaped", 7, 0, address.get(), sizeof address.value);
}

long ioctl_on_pipe(unsigned long request) {
  std::array<int, 2> ends{};
  return pipe(ends.data()) != 0 ? -1 : ioctl(ends[0], request, nullptr);
}

long change_flags(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY);
  int flags = 0;
  if (ioctl(file, FS_IOC_GETFLAGS, &flags) != 0) return -1;
  flags |= FS_NODUMP_FL;
  return ioctl(file, FS_IOC_SETFLAGS, &flags);
}

}  // namespace

std::string system_call(const Arguments& arguments) {
  const std::string& operand = arguments.back();
  io_uring_params ring{};
  const open_how reading{O_RDONLY, 0, 0};
  std::array<std::uint64_t, 8> clone_arguments{CLONE_NEWUSER, 0, 0, 0, SIGCHLD};
  constexpr unsigned long kHighBits = 1UL << 32;
  const std::map<std::string, std::function<long()>> calls{
      {"io_uring_setup", [&] { return syscall(SYS_io_uring_setup, 1, &ring); }},
      {"unshare", [] { return unshare(CLONE_NEWUSER); }},
      {"clone", [] { return child_made_by(syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0)); }},
      {"clone3",
       [&] { return child_made_by(syscall(SYS_clone3, clone_arguments.data(), sizeof clone_arguments)); }},
      {"mount", [] { return syscall(SYS_mount, "none", "/mnt", "tmpfs", 0, nullptr); }},
      {"fsopen", [] { return syscall(SYS_fsopen, "tmpfs", 0); }},
      {"keyctl", [] { return syscall(SYS_keyctl, KEYCTL_GET_KEYRING_ID, KEY_SPEC_PROCESS_KEYRING, 1); }},
      {"add_key", [] { return syscall(SYS_add_key, "user", "probe", "x", 1, KEY_SPEC_PROCESS_KEYRING); }},
      {"bpf", [] { return syscall(SYS_bpf, -1, nullptr, 0); }},
      {"tiocsti", [] { return ioctl(0, TIOCSTI, "x"); }},
      {"tiocsti-high-bits", [] { return syscall(SYS_ioctl, 0, TIOCSTI | kHighBits, "x"); }},
      {"vsock", [] { return socket(AF_VSOCK, SOCK_STREAM, 0); }},
      {"datagram", [] { return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0); }},
      {"datagram-high-bits",
       [] { return syscall(SYS_socket, AF_UNIX | kHighBits, SOCK_RAW | kHighBits, 0); }},
      {"datagram-pair", [&] { return send_datagram_from_pair(operand); }},
      {"openat2", [&] { return syscall(SYS_openat2, AT_FDCWD, operand.c_str(), &reading, sizeof reading); }},
      // On a pipe, where they mean nothing: the filter goes by the request alone.
      {"f2fs-replace", [] { return ioctl_on_pipe(_IO(0xf5, 25)); }},
      {"fscrypt-lock", [] { return ioctl_on_pipe(FS_IOC_REMOVE_ENCRYPTION_KEY); }},
      {"chattr", [&] { return change_flags(operand); }},
      {"trace", [&] { return ptrace(PTRACE_SEIZE, std::stoi(operand), 0, 0); }},
#ifdef __x86_64__
      {"i386", i386_unix_socket},
      {"x32", [] { return syscall(SYS_socket | 0x40000000, AF_UNIX, SOCK_STREAM, 0); }},
#endif
  };
  return outcome(calls.at(arguments.at(0))());
}

/// FEATURE COMMAND...: runs the command on what looks like a poorer kernel, or in a stricter container.
std::string run_without(const Arguments& arguments) {
  struct Loss {
    unsigned call;
    unsigned error;
    unsigned argument = 0;
    unsigned mask = 0;
    unsigned value = 0;
  };
  constexpr unsigned kWaitKillable = 1U << 5;
  constexpr unsigned kMemfdExec = 0x10;
  const std::map<std::string, Loss> losses{
      {"landlock", {SYS_landlock_create_ruleset, ENOSYS}},
      {"listener", {SYS_reboot, ENOSYS}},
      {"wait-killable", {SYS_seccomp, EINVAL, 1, kWaitKillable, kWaitKillable}},
      {"pidfd_getfd", {SYS_pidfd_getfd, EPERM}},
      {"unshare-fs", {SYS_unshare, EPERM, 0, UINT32_MAX, CLONE_FS}},
      {"landlock-scopes", {SYS_landlock_create_ruleset, E2BIG, 1, UINT32_MAX, 3 * sizeof(std::uint64_t)}},
      {"process_vm_readv", {SYS_process_vm_readv, EPERM}},
      {"process_vm_writev", {SYS_process_vm_writev, EPERM}},
      {"mount_setattr", {SYS_mount_setattr, ENOSYS}},
      {"executable-memfd", {SYS_memfd_create, EACCES, 1, kMemfdExec, kMemfdExec}},
      {"user-namespaces", {SYS_clone, EPERM, 0, CLONE_NEWUSER, CLONE_NEWUSER}},
      {"id-maps", {SYS_openat, EACCES, 2, UINT32_MAX, O_WRONLY | O_CLOEXEC}},
      {"CAP_NET_ADMIN", {SYS_ioctl, EPERM, 1, UINT32_MAX, SIOCSIFFLAGS}},
      {"CAP_SYS_ADMIN", {SYS_mount, EACCES}},
  };
  const Loss& loss = losses.at(arguments.at(0));
  const bool listens = arguments[0] == "listener";
  const auto argument = static_cast<unsigned>(offsetof(seccomp_data, args) + sizeof(__u64) * loss.argument);
  std::array<sock_filter, 7> filter{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, loss.call, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, argument),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, loss.mask),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, loss.value, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | loss.error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{filter.size(), filter.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  const long listener =
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, listens ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0, &program);
  if (listens && listener >= 0) fcntl(static_cast<int>(listener), F_SETFD, 0);
  std::vector<char*> argv;
  for (size_t i = 1; i < arguments.size(); ++i) argv.push_back(const_cast<char*>(arguments[i].c_str()));
  argv.push_back(nullptr);
  return outcome(listener < 0 ? listener : execvp(argv[0], argv.data()));
}

}  // namespace probe
