#include "sandbox/linux/kernel/seccomp.hpp"

#include <seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstddef>
#include <memory>
#include <mutex>

#include "base/error.hpp"
#include "sandbox/linux/kernel/abi.hpp"

namespace cordon {
namespace {

constexpr unsigned kX32Bit = 0x40000000;

void require(int result, std::string_view step) {
  if (result < 0)
    throw Error("cannot build the seccomp filter (" + std::string(step) + "): " + errno_text(-result));
}

void add_rule(void* context, std::uint32_t action, const SyscallMatch& match) {
  std::vector<scmp_arg_cmp> tests;
  for (const Condition& condition : match.conditions) {
    tests.push_back(
        condition.test == Condition::Test::greater
            ? scmp_arg_cmp{condition.argument, SCMP_CMP_GT, condition.value, 0}
            : scmp_arg_cmp{condition.argument, SCMP_CMP_MASKED_EQ, condition.mask, condition.value});
  }
  require(seccomp_rule_add_array(context, action, match.number, static_cast<unsigned>(tests.size()),
                                 tests.data()),
          match.name);
}

}  // namespace

Filter build_filter(const FilterOptions& options, const std::vector<SyscallMatch>& observed) {
  static std::mutex libseccomp_globals;  // It caches what the kernel supports, without a lock.
  const std::lock_guard one_thread(libseccomp_globals);
  const std::unique_ptr<void, decltype(&seccomp_release)> context(seccomp_init(SCMP_ACT_ALLOW),
                                                                  seccomp_release);
  require(context ? 0 : -ENOMEM, "start");
  const std::uint32_t refuse = options.brokered ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(EPERM);
  // The other ABIs number and pack their calls differently, so all of their calls are refused.
  require(seccomp_attr_set(context.get(), SCMP_FLTATR_ACT_BADARCH, refuse), "other ABIs");
  for (const RefusedSyscall& row : refused_syscalls(options)) add_rule(context.get(), refuse, row.match);
  for (const int number : absent_syscalls(options))
    add_rule(context.get(), SCMP_ACT_ERRNO(ENOSYS), {number, "absent"});
  for (const SyscallMatch& match : observed) add_rule(context.get(), SCMP_ACT_NOTIFY, match);

  // libseccomp has no ranges of call numbers.
  Filter filter{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, abi::kLastReviewedSyscall, 0, 2),
      BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, kX32Bit, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
  };
  const Fd buffer(check(memfd_create("filter", MFD_CLOEXEC), "make a buffer for the seccomp filter"));
  require(seccomp_export_bpf(context.get(), buffer.get()), "export");
  const auto size = static_cast<size_t>(check(lseek(buffer.get(), 0, SEEK_END), "read the seccomp filter"));
  const size_t prefix = filter.size();
  filter.resize(prefix + size / sizeof(sock_filter));
  require(pread(buffer.get(), &filter[prefix], size, 0) == static_cast<ssize_t>(size) ? 0 : -EIO, "read");
  return filter;
}

Fd load_filter(const Filter& filter, bool with_listener) {
  const sock_fprog program{static_cast<unsigned short>(filter.size()),
                           const_cast<sock_filter*>(filter.data())};
  // A signal must not restart a call that the broker is already carrying out.
  const unsigned flags = with_listener ? SECCOMP_FILTER_FLAG_NEW_LISTENER | abi::kSeccompWaitKillableRecv : 0;
  const long result =
      check(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program), "load the seccomp filter");
  return with_listener ? Fd(result) : Fd();
}

bool is_native_call(std::uint32_t architecture, int number) {
  return architecture == seccomp_arch_native() && static_cast<unsigned>(number) < kX32Bit;
}

}  // namespace cordon
