// The half of seccomp.hpp that needs libseccomp. Init does not link it.

#include "sandbox/linux/kernel/seccomp.hpp"

#include <seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "sandbox/linux/kernel/abi.hpp"

namespace cordon {
namespace {

class FilterCompiler {
 public:
  FilterCompiler(std::uint32_t default_action, std::uint32_t other_abi_action)
      : context_(seccomp_init(default_action), seccomp_release) {
    require(context_ ? 0 : -ENOMEM, "start");
    // The other ABIs number and pack their calls differently, so no rule is written for them.
    require(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, other_abi_action), "other ABIs");
  }

  void add(std::uint32_t action, const SyscallMatch& match) {
    std::vector<scmp_arg_cmp> tests;
    for (const Condition& condition : match.conditions) {
      tests.push_back(
          condition.test == Condition::Test::greater
              ? scmp_arg_cmp{condition.argument, SCMP_CMP_GT, condition.value, 0}
              : scmp_arg_cmp{condition.argument, SCMP_CMP_MASKED_EQ, condition.mask, condition.value});
    }
    require(seccomp_rule_add_array(context_.get(), action, match.number, static_cast<unsigned>(tests.size()),
                                   tests.data()),
            match.name);
  }

  /// The compiled rules, after the instructions in `filter`.
  Filter compile(Filter filter = {}) {
    const Fd buffer(check(memfd_create("filter", MFD_CLOEXEC), "make a buffer for the seccomp filter"));
    require(seccomp_export_bpf(context_.get(), buffer.get()), "export");
    const auto size = static_cast<size_t>(check(lseek(buffer.get(), 0, SEEK_END), "read the seccomp filter"));
    const size_t prefix = filter.size();
    filter.resize(prefix + size / sizeof(sock_filter));
    require(pread(buffer.get(), &filter[prefix], size, 0) == static_cast<ssize_t>(size) ? 0 : -EIO, "read");
    return filter;
  }

 private:
  static void require(int result, std::string_view step) {
    if (result < 0)
      throw Error("cannot build the seccomp filter (" + std::string(step) + "): " + errno_text(-result));
  }

  /// libseccomp caches what the kernel supports in globals, without a lock.
  static inline std::mutex libseccomp_mutex;
  std::lock_guard<std::mutex> lock_{libseccomp_mutex};
  std::unique_ptr<void, decltype(&seccomp_release)> context_;
};

/// In a user namespace, a change to an id that is not mapped fails with EINVAL. Programs expect EPERM.
/// libseccomp cannot compare one argument with two values. The accumulator has the call's number.
void refuse_other_ids(Filter& filter) {
  struct IdCall {
    std::uint32_t number;
    std::uint8_t ids;
    std::uint32_t own_id;
  };
  const std::uint32_t user = geteuid();
  const std::uint32_t group = getegid();
  for (const IdCall& call : {IdCall{SYS_setuid, 1, user},
                             {SYS_setreuid, 2, user},
                             {SYS_setresuid, 3, user},
                             {SYS_setgid, 1, group},
                             {SYS_setregid, 2, group},
                             {SYS_setresgid, 3, group}}) {
    filter.push_back(
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call.number, 0, static_cast<std::uint8_t>(4 * call.ids + 1)));
    for (std::uint32_t index = 0; index < call.ids; ++index) {
      const std::uint32_t low_half = std::uint32_t{offsetof(seccomp_data, args)} + 8 * index;
      filter.insert(filter.end(),
                    {
                        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, low_half),
                        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call.own_id, 2, 0),
                        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, UINT32_MAX, 1, 0),  // Leaves that id as it is.
                        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                    });
    }
    filter.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)));
  }
}

}  // namespace

Filter build_command_filter(const FilterOptions& options, const std::vector<SyscallMatch>& observed) {
  const std::uint32_t refuse = options.brokered ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(EPERM);
  FilterCompiler compiler(SCMP_ACT_ALLOW, refuse);
  for (const RefusedSyscall& row : refused_syscalls(options)) compiler.add(refuse, row.match);
  for (const QuietAnswer& row : quiet_answers(options)) compiler.add(SCMP_ACT_ERRNO(row.error), row.match);
  for (const SyscallMatch& match : observed) compiler.add(SCMP_ACT_NOTIFY, match);
  // Calls newer than the tables fail with ENOSYS. libseccomp cannot express a range of call numbers.
  Filter prefix{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, abi::kLastReviewedSyscall, 0, 2),
      BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, abi::kX32Bit, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
  };
  // In a namespace of its own making, the command has other ids.
  if (!options.allow_nested_user_namespaces) refuse_other_ids(prefix);
  return compiler.compile(std::move(prefix));
}

Filter build_allow_list(const std::vector<SyscallMatch>& allowed) {
  FilterCompiler compiler(SCMP_ACT_ERRNO(ENOSYS), SCMP_ACT_KILL_PROCESS);
  for (const SyscallMatch& match : allowed) compiler.add(SCMP_ACT_ALLOW, match);
  return compiler.compile();
}

std::uint32_t native_architecture() {
  return seccomp_arch_native();
}

}  // namespace cordon
