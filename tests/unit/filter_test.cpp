// Runs the compiled seccomp filter on every call number. Names come from libseccomp's table, not from the
// headers that the rules were written with. scripts/test-arm64 runs this for arm64.

#include <gtest/gtest.h>
#include <linux/audit.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <set>

#include "base/text.hpp"
#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/init/confinement.hpp"
#include "sandbox/linux/kernel/abi.hpp"
#include "sandbox/linux/kernel/seccomp.hpp"
#include "sandbox/linux/outside/inspector_process.hpp"

namespace cordon {
namespace {

constexpr std::uint32_t kAllow = SECCOMP_RET_ALLOW;
constexpr std::uint32_t kNotify = SECCOMP_RET_USER_NOTIF;
constexpr std::uint32_t kRefuse = SECCOMP_RET_ERRNO | EPERM;
constexpr std::uint32_t kAbsent = SECCOMP_RET_ERRNO | ENOSYS;
constexpr int kNumbers = 600;
constexpr std::uint64_t kHighBits = std::uint64_t{1} << 32;

std::uint32_t run(const Filter& filter, const seccomp_data& call) {
  std::uint32_t value = 0;
  for (size_t next = 0;;) {
    const sock_filter& step = filter.at(next++);
    const auto jump = [&](bool taken) { next += taken ? step.jt : step.jf; };
    switch (step.code) {
      case BPF_LD | BPF_W | BPF_ABS:
        std::memcpy(&value, reinterpret_cast<const char*>(&call) + step.k, sizeof value);
        break;
      case BPF_ALU | BPF_AND | BPF_K:
        value &= step.k;
        break;
      case BPF_JMP | BPF_JA:
        next += step.k;
        break;
      case BPF_JMP | BPF_JEQ | BPF_K:
        jump(value == step.k);
        break;
      case BPF_JMP | BPF_JGT | BPF_K:
        jump(value > step.k);
        break;
      case BPF_JMP | BPF_JGE | BPF_K:
        jump(value >= step.k);
        break;
      case BPF_RET | BPF_K:
        return step.k;
      default:
        throw std::invalid_argument("BPF instruction " + std::to_string(step.code));
    }
  }
}

Filter compile(const FilterOptions& options) {
  seccomp_api_set(6);  // An emulator has no seccomp(2) for the library to ask.
  return build_command_filter(options,
                              options.brokered ? observed_syscalls(options) : std::vector<SyscallMatch>());
}

seccomp_data call_to(const char* name, std::uint64_t a = 0, std::uint64_t b = 0, std::uint64_t c = 0) {
  return {seccomp_syscall_resolve_name(name), seccomp_arch_native(), 0, {a, b, c}};
}

/// Without the names that this architecture lacks.
std::set<int> numbers_of(std::string_view names) {
  std::set<int> numbers;
  for (const std::string_view name : split(names, " ")) {
    const int number = seccomp_syscall_resolve_name(std::string(name).c_str());
    EXPECT_NE(number, __NR_SCMP_ERROR) << name;
    if (number >= 0) numbers.insert(number);
  }
  return numbers;
}

TEST(Filter, AnswersEveryCallOfThisArchitecture) {
  const std::set<int> refused = numbers_of(
      "io_uring_setup io_uring_enter io_uring_register mount umount2 pivot_root open_tree move_mount fsopen "
      "fsconfig fsmount fspick mount_setattr keyctl add_key request_key bpf perf_event_open userfaultfd "
      "open_by_handle_at init_module finit_module delete_module kexec_load kexec_file_load reboot swapon "
      "swapoff acct quotactl quotactl_fd syslog setns");
  std::set<int> brokered = numbers_of(
      "creat openat2 execve execveat mkdir mkdirat mknod mknodat symlink symlinkat unlink unlinkat rmdir "
      "rename renameat renameat2 link linkat truncate chmod fchmod fchmodat chown lchown fchown fchownat "
      "utime utimes futimesat utimensat setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr "
      "bind connect");
  brokered.insert(abi::kSysFchmodat2);
  std::set<int> to_other_id = numbers_of(geteuid() != 0 ? "setuid setreuid setresuid" : "");
  to_other_id.merge(numbers_of(getegid() != 0 ? "setgid setregid setresgid" : ""));
  for (const bool with_broker : {true, false}) {
    const Filter filter = compile({.brokered = with_broker});
    const std::set<int> absent = numbers_of(with_broker ? "clone3 landlock_create_ruleset" : "clone3");
    for (int number = 0; number < kNumbers; ++number) {
      std::uint32_t expected = with_broker && brokered.contains(number) ? kNotify : kAllow;
      if (refused.contains(number)) expected = with_broker ? kNotify : kRefuse;
      if (to_other_id.contains(number)) expected = kRefuse;
      if (absent.contains(number) || number > 462) expected = kAbsent;
      EXPECT_EQ(run(filter, {number, seccomp_arch_native(), 0, {}}), expected) << number;
    }
  }
}

TEST(Filter, LetsNoCallOfAnotherAbiThrough) {
  const Filter filter = compile({.brokered = false});
  for (int number = 0; number < kNumbers; ++number) {
    for (const std::uint32_t other : {AUDIT_ARCH_I386, AUDIT_ARCH_ARM}) {
      EXPECT_EQ(run(filter, {number, other, 0, {}}), number > 462 ? kAbsent : kRefuse) << number;
      EXPECT_FALSE(is_native_call({number, other, 0, {}}, native_architecture()));
    }
    if (seccomp_arch_native() == AUDIT_ARCH_X86_64) {
      EXPECT_EQ(run(filter, {number | 0x40000000, AUDIT_ARCH_X86_64, 0, {}}), kRefuse) << number;
    }
  }
}

TEST(Filter, ReadsArgumentsAsTheKernelDoes) {
  const Filter filter = compile({});
  for (const std::uint64_t high : {std::uint64_t{0}, kHighBits}) {
    for (const int flags : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC, O_TMPFILE | O_RDWR})
      EXPECT_EQ(run(filter, call_to("openat", 0, 0, high | static_cast<unsigned>(flags))), kNotify) << flags;
    EXPECT_EQ(run(filter, call_to("openat", 0, 0, high | O_DIRECTORY | O_NOFOLLOW)), kAllow);
    for (const char* name : {"clone", "unshare"}) {
      EXPECT_EQ(run(filter, call_to(name, high | CLONE_NEWUSER | CLONE_FS)), kNotify);
      EXPECT_EQ(run(filter, call_to(name, high | CLONE_FS)), kAllow);
    }
    EXPECT_EQ(run(filter, call_to("ioctl", 0, high | TIOCSTI)), kNotify);
    EXPECT_EQ(run(filter, call_to("ioctl", 0, high | TIOCGWINSZ)), kAllow);
    EXPECT_EQ(run(filter, call_to("socket", AF_UNIX, high | SOCK_DGRAM | SOCK_CLOEXEC)), kNotify);
    for (unsigned family = AF_UNIX; family < 64; ++family) {
      const bool confined =
          family == AF_UNIX || family == AF_INET || family == AF_INET6 || family == AF_NETLINK;
      EXPECT_EQ(run(filter, call_to("socket", high | family, SOCK_STREAM)),
                confined && high == 0 ? kAllow : kNotify);
    }
  }
}

// libseccomp merges the rules for one call into a tree, and has got that wrong before.
TEST(Filter, AgreesWithItsTablesUnderEveryOption) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (unsigned bits = 0; bits < 128; ++bits) {
    const auto on = [&](int bit) { return (bits >> bit & 1) != 0; };
    FilterOptions options{on(0), on(1), on(2), on(3), on(4)};
    if (on(5)) options.limits.processes = options.limits.open_files = 9;
    if (on(6)) {
      options = {.observe_reads = true,
                 .allow_all_unix_sockets = on(2),
                 .allow_nested_user_namespaces = on(3),
                 .shares_process_group = on(4),
                 .limits = options.limits,
                 .observe_probes = on(1),
                 .has_namespaces = false,
                 .makes_sockets = true,
                 .judges_signals = on(0)};
    }
    const Filter filter = compile(options);
    std::vector<SyscallMatch> rows =
        options.brokered ? observed_syscalls(options) : std::vector<SyscallMatch>();
    for (const RefusedSyscall& row : refused_syscalls(options)) rows.push_back(row.match);
    const size_t brokered_rows = rows.size();
    const std::vector<QuietAnswer> answers = quiet_answers(options);
    for (const QuietAnswer& row : answers) rows.push_back(row.match);
    for (size_t i = 0; i < 4 * rows.size(); ++i) {
      // A call that a row matches, or misses by one bit.
      const SyscallMatch& near = rows[i / 4];
      seccomp_data call{near.number, seccomp_arch_native(), 0, {}};
      for (const Condition& condition : near.conditions) call.args[condition.argument] = condition.value;
      if (i % 4 != 0) call.args[random() % 4] ^= std::uint64_t{1} << random() % 34;
      const auto first = static_cast<size_t>(
          std::ranges::find_if(rows, [&](const SyscallMatch& row) { return row.matches(call); }) -
          rows.begin());
      const std::uint32_t expected = first == rows.size() ? kAllow
                                     : first >= brokered_rows
                                         ? SECCOMP_RET_ERRNO | answers[first - brokered_rows].error
                                     : options.brokered ? kNotify
                                                        : kRefuse;
      // With garbage in its upper half, a socket option can be in two tables. Either refuses it.
      const auto is_quiet = [&](const QuietAnswer& row) { return row.match.matches(call); };
      if (first < brokered_rows && std::ranges::any_of(answers, is_quiet) && run(filter, call) != kAllow)
        continue;
      ASSERT_EQ(run(filter, call), expected) << near.name << " " << bits;
    }
  }
}

TEST(InspectorFilter, LeavesNoWayToFilesOrNewConnections) {
  seccomp_api_set(6);
  const Filter filter = build_allow_list(inspector_syscalls());
  for (const int number : numbers_of(
           "openat openat2 socket socketpair connect bind execve execveat clone3 ptrace kill ioctl prctl"))
    EXPECT_EQ(run(filter, {number, seccomp_arch_native(), 0, {}}), kAbsent) << number;
  EXPECT_EQ(run(filter, call_to("sendmsg", 0, 0, MSG_NOSIGNAL)), kAllow);
  EXPECT_EQ(run(filter, call_to("sendmsg", 0, 0, MSG_FASTOPEN)), kAbsent);
  EXPECT_EQ(run(filter, call_to("mmap", 0, 0, PROT_READ | PROT_EXEC)), kAbsent);
}

TEST(InitFilter, LeavesNoWayToNewCodeProcessesOrKernelState) {
  seccomp_api_set(6);
  const Filter filter = build_allow_list(init_syscalls({}));
  for (const int number :
       numbers_of("execve execveat fork vfork clone3 setns memfd_create prctl capset unshare "
                  "sendto sendmmsg"))
    EXPECT_EQ(run(filter, {number, seccomp_arch_native(), 0, {}}), kAbsent) << number;
  // Init may do nothing that the command may not.
  for (const RefusedSyscall& row : refused_syscalls({.shares_process_group = true})) {
    seccomp_data call{row.match.number, seccomp_arch_native(), 0, {}};
    for (const Condition& condition : row.match.conditions)
      call.args[condition.argument] = condition.value + (condition.test == Condition::Test::greater ? 1 : 0);
    EXPECT_EQ(run(filter, call), kAbsent) << row.match.name;
  }
  const std::vector<std::pair<seccomp_data, seccomp_data>> allowed_and_not{
      {call_to("clone", CLONE_THREAD | CLONE_VM), call_to("clone", SIGCHLD)},
      {call_to("mmap", 0, 0, PROT_READ | PROT_WRITE), call_to("mmap", 0, 0, PROT_READ | PROT_EXEC)},
      {call_to("mprotect", 0, 0, PROT_READ), call_to("mprotect", 0, 0, PROT_EXEC)},
      {call_to("ptrace", PTRACE_DETACH), call_to("ptrace", PTRACE_ATTACH)},
      {call_to("socket", AF_INET, SOCK_STREAM | SOCK_CLOEXEC), call_to("socket", AF_UNIX, SOCK_STREAM)},
      {call_to("socketpair", AF_UNIX, SOCK_SEQPACKET), call_to("socketpair", AF_UNIX, SOCK_DGRAM)},
      {call_to("fcntl", 0, F_SETFL), call_to("fcntl", 0, F_SETOWN)},
  };
  for (const auto& [allowed, refused] : allowed_and_not) {
    EXPECT_EQ(run(filter, allowed), kAllow) << allowed.nr;
    EXPECT_EQ(run(filter, refused), kAbsent) << refused.nr;
  }
  EXPECT_EQ(run(filter, {0, AUDIT_ARCH_I386, 0, {}}), SECCOMP_RET_KILL_PROCESS);
}

}  // namespace
}  // namespace cordon
