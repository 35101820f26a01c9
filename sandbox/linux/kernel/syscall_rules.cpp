#include "sandbox/linux/kernel/syscall_rules.hpp"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/msdos_fs.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "sandbox/linux/kernel/abi.hpp"

namespace cordon {
namespace {

class Table {
 public:
  void refuse(std::string_view what, std::initializer_list<SyscallMatch> matches) {
    for (const SyscallMatch& match : matches) rows.push_back({match, what});
  }

  /// Requests are told apart by type and number alone; the size bits differ between their versions.
  void refuse_ioctls(std::string_view what, std::initializer_list<unsigned long> requests) {
    for (const unsigned long request : requests)
      refuse(what, {{CORDON_CALL(ioctl), {equals(1, request, 0xffff)}}});
  }

  std::vector<RefusedSyscall> rows;
};

void add_socket_rules(Table& table, const FilterOptions& options) {
  // A network namespace confines Unix, IPv4, IPv6 and netlink sockets. vsock, Bluetooth and the like reach
  // past it.
  constexpr std::string_view kFamily = "socket families other than Unix, IP and netlink";
  table.refuse(kFamily, {{CORDON_CALL(socket), {exceeds(0, AF_NETLINK)}},
                         {CORDON_CALL(socketpair), {exceeds(0, AF_NETLINK)}}});
  for (int family = AF_INET + 1; family < AF_NETLINK; ++family) {
    if (family != AF_INET6) table.refuse(kFamily, {{CORDON_CALL(socket), {equals(0, family)}}});
  }
  if (options.allow_all_unix_sockets) return;
  if (!options.brokered) table.refuse("Unix sockets", {{CORDON_CALL(socket), {equals(0, AF_UNIX)}}});
  // These name their peer anew in each sendmsg. For Unix sockets, SOCK_RAW is another word for SOCK_DGRAM.
  constexpr std::string_view kDatagram = "Unix datagram sockets";
  for (const int type : {SOCK_DGRAM, SOCK_RAW}) {
    const std::vector<Condition> unix_datagram{equals(0, AF_UNIX), equals(1, type, 0xf)};
    if (options.brokered) {
      table.refuse(kDatagram, {{CORDON_CALL(socket), unix_datagram}});
    } else {
      table.refuse(kDatagram, {{CORDON_CALL(socketpair), unix_datagram}});
    }
  }
}

SyscallMatch tcp_option(Condition name) {
  return {CORDON_CALL(setsockopt), {equals(1, IPPROTO_TCP), name}};
}

/// The broker chooses every address, and these would send a packet elsewhere or open a listener to others.
void add_shared_network_rules(Table& table) {
  table.refuse("this socket option on the host's network",
               {{CORDON_CALL(setsockopt), {equals(1, SOL_SOCKET), equals(2, SO_BINDTODEVICE)}},
                {CORDON_CALL(setsockopt), {equals(1, SOL_SOCKET), equals(2, SO_BINDTOIFINDEX)}},
                tcp_option(equals(2, TCP_MD5SIG)),
                tcp_option(equals(2, TCP_MD5SIG_EXT)),
                // These start with TCP-AO, which takes the place of TCP-MD5.
                tcp_option(exceeds(2, TCP_TX_DELAY))});
}

void add_shared_machine_rules(Table& table, const FilterOptions& options) {
  // clang-format off
  table.refuse("System V IPC and message queues, which it shares with the host", {
      {CORDON_CALL(shmget)}, {CORDON_CALL(shmat)}, {CORDON_CALL(shmctl)},
      {CORDON_CALL(semget)}, {CORDON_CALL(semop)}, {CORDON_CALL(semtimedop)}, {CORDON_CALL(semctl)},
      {CORDON_CALL(msgget)}, {CORDON_CALL(msgsnd)}, {CORDON_CALL(msgrcv)}, {CORDON_CALL(msgctl)},
      {CORDON_CALL(mq_open)}, {CORDON_CALL(mq_unlink)}});
  // clang-format on
  table.refuse("fanotify", {{CORDON_CALL(fanotify_init)}});
  // Once init is gone the kernel would allow one, and the newest listener answers for every filter.
  const Condition listens = equals(1, SECCOMP_FILTER_FLAG_NEW_LISTENER, SECCOMP_FILTER_FLAG_NEW_LISTENER);
  table.refuse("seccomp listeners", {{CORDON_CALL(seccomp), {listens}}});
  constexpr std::string_view kMany = "setting the priority of a process group or a user";
  table.refuse(kMany, {{CORDON_CALL(setpriority), {equals(0, PRIO_PGRP)}},
                       {CORDON_CALL(setpriority), {equals(0, PRIO_USER)}},
                       {CORDON_CALL(ioprio_set), {equals(0, abi::kIoPriorityGroup)}},
                       {CORDON_CALL(ioprio_set), {equals(0, abi::kIoPriorityUser)}}});
  if (!options.judges_signals) return;
  // These take the process id from memory.
  constexpr std::string_view kOwner = "choosing the process that a file signals";
  table.refuse(kOwner, {{CORDON_CALL(fcntl), {equals(1, F_SETOWN_EX)}}});
  table.refuse_ioctls(kOwner, {FIOSETOWN, SIOCSPGRP});
  if (!options.shares_process_group) return;
  // A terminal then signals its foreground group, which the command can choose.
  constexpr std::string_view kAsync = "signal-driven I/O while it shares your terminal";
  table.refuse(kAsync, {{CORDON_CALL(fcntl), {equals(1, F_SETFL), equals(2, O_ASYNC, O_ASYNC)}}});
  table.refuse_ioctls(kAsync, {FIOASYNC});
}

}  // namespace

bool is_native_call(const seccomp_data& call, std::uint32_t architecture) {
  return call.arch == architecture && static_cast<unsigned>(call.nr) < abi::kX32Bit;
}

std::vector<SyscallMatch> with_runtime_syscalls(std::vector<SyscallMatch> own) {
  const Condition not_executable = equals(2, 0, PROT_EXEC);
  // clang-format off
  own.insert(own.end(), {
      {CORDON_CALL(brk)}, {CORDON_CALL(mmap), {not_executable}}, {CORDON_CALL(mprotect), {not_executable}},
      {CORDON_CALL(mremap)}, {CORDON_CALL(munmap)}, {CORDON_CALL(madvise)}, {CORDON_CALL(getrandom)},
      {CORDON_CALL(clone), {equals(0, CLONE_THREAD, CLONE_THREAD)}},
      {CORDON_CALL(futex)}, {CORDON_CALL(set_robust_list)}, {CORDON_CALL(rseq)}, {CORDON_CALL(sched_getaffinity)},
      {CORDON_CALL(exit)}, {CORDON_CALL(exit_group)}, {CORDON_CALL(getpid)}, {CORDON_CALL(gettid)},
      {CORDON_CALL(geteuid)}, {CORDON_CALL(rt_sigaction)}, {CORDON_CALL(rt_sigprocmask)},
      {CORDON_CALL(rt_sigreturn)}, {CORDON_CALL(restart_syscall)}, {CORDON_CALL(clock_gettime)},
      {CORDON_CALL(clock_nanosleep)},
      {CORDON_CALL(read)}, {CORDON_CALL(write)}, {CORDON_CALL(close)}, {CORDON_CALL(ppoll)},
#ifdef SYS_poll
      {CORDON_CALL(poll)},
#endif
      // A build with sanitizers needs these too. They are always allowed, so that one list is tested.
      {CORDON_CALL(pipe2)}, {CORDON_CALL(sigaltstack)}, {CORDON_CALL(sched_yield)},
      {CORDON_CALL(nanosleep)}, {CORDON_CALL(prlimit64), {equals(2, 0, UINT64_MAX)}},
  });
  // clang-format on
  return own;
}

std::vector<RefusedSyscall> refused_syscalls(const FilterOptions& options) {
  Table table;
  // Operations on a ring pass no filter.
  table.refuse(
      "io_uring",
      {{CORDON_CALL(io_uring_setup)}, {CORDON_CALL(io_uring_enter)}, {CORDON_CALL(io_uring_register)}});
  table.refuse("mounts", {{CORDON_CALL(mount)},
                          {CORDON_CALL(umount2)},
                          {CORDON_CALL(pivot_root)},
                          {CORDON_CALL(open_tree)},
                          {CORDON_CALL(move_mount)},
                          {CORDON_CALL(fsopen)},
                          {CORDON_CALL(fsconfig)},
                          {CORDON_CALL(fsmount)},
                          {CORDON_CALL(fspick)},
                          {CORDON_CALL(mount_setattr)}});
  // The session keyring is the user's, whatever the namespace.
  table.refuse("kernel keyrings",
               {{CORDON_CALL(keyctl)}, {CORDON_CALL(add_key)}, {CORDON_CALL(request_key)}});
  // Even on a read-only mount, this would lock the user's encrypted folders.
  table.refuse_ioctls("kernel keyrings", {FS_IOC_ADD_ENCRYPTION_KEY, FS_IOC_REMOVE_ENCRYPTION_KEY});
  table.refuse("programs and probes in the kernel",
               {{CORDON_CALL(bpf)}, {CORDON_CALL(perf_event_open)}, {CORDON_CALL(userfaultfd)}});
  // A lease needs only read access, and keeps every other program from opening the file.
  table.refuse("file leases", {{CORDON_CALL(fcntl), {equals(1, F_SETLEASE)}},
                               {CORDON_CALL(fcntl), {equals(1, abi::kSetDelegation)}}});
  table.refuse("opening files by handle", {{CORDON_CALL(open_by_handle_at)}});
  table.refuse("administering the machine", {{CORDON_CALL(init_module)},
                                             {CORDON_CALL(finit_module)},
                                             {CORDON_CALL(delete_module)},
                                             {CORDON_CALL(kexec_load)},
                                             {CORDON_CALL(kexec_file_load)},
                                             {CORDON_CALL(reboot)},
                                             {CORDON_CALL(swapon)},
                                             {CORDON_CALL(swapoff)},
                                             {CORDON_CALL(acct)},
                                             {CORDON_CALL(quotactl)},
                                             {CORDON_CALL(quotactl_fd)},
                                             {CORDON_CALL(syslog)}});
  table.refuse("joining namespaces", {{CORDON_CALL(setns)}});
  if (!options.allow_nested_user_namespaces) {
    const Condition new_user = equals(0, CLONE_NEWUSER, CLONE_NEWUSER);
    table.refuse(
        "new user namespaces; start Chromium with --no-sandbox, or set allowNestedUserNamespaces in the "
        "profile",
        {{CORDON_CALL(unshare), {new_user}}, {CORDON_CALL(clone), {new_user}}});
  }
  table.refuse_ioctls("terminal injection", {TIOCSTI, TIOCLINUX, TIOCSETD});
  // These change or make files through a descriptor that is open for reading, unseen by Landlock.
  constexpr unsigned long kBcachefsSubvolumeCreate = 0xbc10;
  constexpr unsigned long kBcachefsSubvolumeDestroy = 0xbc11;
  constexpr unsigned long kExt4SetVersion = 0x6604;
  constexpr unsigned long kF2fsStartAtomicWrite = 0xf501;
  constexpr unsigned long kF2fsStartAtomicReplace = 0xf519;
  table.refuse_ioctls(
      "changing files by ioctl",
      {FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_ENABLE_VERITY, FS_IOC_SET_ENCRYPTION_POLICY,
       BTRFS_IOC_SNAP_CREATE, BTRFS_IOC_SNAP_CREATE_V2, BTRFS_IOC_SUBVOL_CREATE, BTRFS_IOC_SUBVOL_CREATE_V2,
       BTRFS_IOC_SNAP_DESTROY, BTRFS_IOC_SNAP_DESTROY_V2, kBcachefsSubvolumeCreate, kBcachefsSubvolumeDestroy,
       kF2fsStartAtomicWrite, kF2fsStartAtomicReplace, BTRFS_IOC_SUBVOL_SETFLAGS, FS_IOC_SETVERSION,
       kExt4SetVersion, FAT_IOCTL_SET_ATTRIBUTES});
  if (!options.has_namespaces) {
    add_shared_machine_rules(table, options);
    add_shared_network_rules(table);
  } else if (options.shares_process_group) {
    constexpr std::string_view kGroup = "acting on the caller's process group";
    table.refuse(kGroup, {{CORDON_CALL(setpriority), {equals(0, PRIO_PGRP), equals(1, 0)}},
                          {CORDON_CALL(ioprio_set), {equals(0, abi::kIoPriorityGroup), equals(1, 0)}}});
    if (!options.brokered) table.refuse(kGroup, {{CORDON_CALL(kill), {equals(0, 0)}}});
  }
  add_socket_rules(table, options);
  return table.rows;
}

std::vector<QuietAnswer> quiet_answers(const FilterOptions& options) {
  std::vector<QuietAnswer> rows;
  const auto answer = [&](int error, std::initializer_list<SyscallMatch> matches) {
    for (const SyscallMatch& match : matches) rows.push_back({match, error});
  };
  answer(ENOSYS, {{CORDON_CALL(clone3)}});  // Its flags are in memory.
  // A program's own Landlock rules would not bind the broker, so it is told that there is no Landlock.
  if (options.brokered) answer(ENOSYS, {{CORDON_CALL(landlock_create_ruleset)}});
  // These hold memory that belongs to no process. Programs then use /dev/shm.
  if (options.limits.memory_mib) answer(ENOSYS, {{CORDON_CALL(memfd_create)}, {CORDON_CALL(memfd_secret)}});
  if (options.limits.memory_mib && options.has_namespaces)
    answer(ENOSYS, {{CORDON_CALL(shmget)}, {CORDON_CALL(msgget)}});
  if (options.has_namespaces) return rows;

  // The broker cannot pass an O_PATH descriptor on, nor let a call continue whose flags are in memory.
  answer(ENOSYS, {{CORDON_CALL(openat2)}});
  // Landlock refuses this way to open a terminal. Programs then open it by its name.
  answer(ENOSYS, {{CORDON_CALL(ioctl), {equals(1, TIOCGPTPEER)}}});
  // Another thread could swap the descriptor after a check.
  if (options.judges_signals) answer(ENOSYS, {{CORDON_CALL(pidfd_send_signal)}});
  // With Fast Open a send connects, to an address in memory. A ULP can turn a socket into one of another
  // protocol.
  answer(EOPNOTSUPP, {{CORDON_CALL(sendto), {equals(3, MSG_FASTOPEN, MSG_FASTOPEN)}},
                      {CORDON_CALL(sendmsg), {equals(2, MSG_FASTOPEN, MSG_FASTOPEN)}},
                      {CORDON_CALL(sendmmsg), {equals(3, MSG_FASTOPEN, MSG_FASTOPEN)}},
                      tcp_option(equals(2, TCP_FASTOPEN_CONNECT)),
                      tcp_option(equals(2, TCP_ULP))});
  // Without a capability, the broker could no longer read the calls of such a process.
  answer(0, {{CORDON_CALL(prctl), {equals(0, PR_SET_DUMPABLE), equals(1, 0)}}});
  return rows;
}

}  // namespace cordon
