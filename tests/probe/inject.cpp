// Makes system calls in another process, as an attacker would who had taken it over.

#include <elf.h>
#include <fcntl.h>
#include <linux/keyctl.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <stdexcept>

#include "probe.hpp"

namespace probe {
namespace {

void require_success(long result, const char* step) {
  if (result < 0) throw std::runtime_error(std::string(step) + ": " + strerrorname_np(errno));
}

/// A process that waits in a system call, whose instruction is then used again.
class Tracee {
 public:
  explicit Tracee(pid_t pid) : pid_(pid) {
    require_success(ptrace(PTRACE_SEIZE, pid_, 0, PTRACE_O_TRACESYSGOOD), "seize");
    ptrace(PTRACE_INTERRUPT, pid_, 0, 0);
    waitpid(pid_, nullptr, __WALL);
    step_to_syscall_stop();  // The interrupted call starts again, and stops at its entry.
    transfer(PTRACE_GETREGSET, at_entry_);
  }
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;
  ~Tracee() { ptrace(PTRACE_DETACH, pid_, 0, 0); }

  /// Copies bytes to the unused part of the stack, and gives their address there.
  long place(const void* bytes, size_t size) const {
#ifdef __x86_64__
    const auto address = static_cast<long>(at_entry_.rsp) - 8192;
#else
    const auto address = static_cast<long>(at_entry_.sp) - 8192;
#endif
    const iovec ours{const_cast<void*>(bytes), size};
    const iovec theirs{reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
    require_success(process_vm_writev(pid_, &ours, 1, &theirs, 1, 0), "write memory");
    return address;
  }

  /// Makes this call in place of the one at whose entry the process stands, and then returns it to that
  /// entry.
  long call(int number, std::array<long, 3> arguments) {
    user_regs_struct registers = at_entry_;
    user_regs_struct again = at_entry_;
#ifdef __x86_64__
    registers.orig_rax = number;
    registers.rdi = arguments[0], registers.rsi = arguments[1], registers.rdx = arguments[2];
    auto& result = registers.rax;
    again.rax = again.orig_rax;
    again.rip -= 2;
#else
    iovec slot{&number, sizeof number};
    ptrace(PTRACE_SETREGSET, pid_, NT_ARM_SYSTEM_CALL, &slot);
    std::copy(arguments.begin(), arguments.end(), registers.regs);
    auto& result = registers.regs[0];
    again.pc -= 4;
#endif
    transfer(PTRACE_SETREGSET, registers);
    step_to_syscall_stop();
    transfer(PTRACE_GETREGSET, registers);
    return_to_entry(again);
    errno = -static_cast<int>(result);
    return static_cast<long>(result);
  }

 private:
  void transfer(__ptrace_request request, user_regs_struct& registers) const {
    iovec view{&registers, sizeof registers};
    require_success(ptrace(request, pid_, NT_PRSTATUS, &view), "transfer registers");
  }
  void step_to_syscall_stop() const {
    ptrace(PTRACE_SYSCALL, pid_, 0, 0);
    waitpid(pid_, nullptr, __WALL);
  }
  /// The process may have been killed for what the call did.
  void return_to_entry(user_regs_struct& registers) const {
    iovec view{&registers, sizeof registers};
    if (ptrace(PTRACE_SETREGSET, pid_, NT_PRSTATUS, &view) == 0) step_to_syscall_stop();
  }

  pid_t pid_;
  user_regs_struct at_entry_{};
};

}  // namespace

/// PID ACT [OPERAND...]
std::string inject(const Arguments& arguments) {
  Tracee tracee(std::stoi(arguments.at(0)));
  const std::string& act = arguments.at(1);
  const std::string operand = arguments.size() > 2 ? arguments[2] : "";
  const long text = tracee.place(operand.c_str(), operand.size() + 1);
  if (act == "open") return outcome(tracee.call(SYS_openat, {AT_FDCWD, text, O_RDWR}));
  if (act == "exec") return outcome(tracee.call(SYS_execve, {text, 0, 0}));
  if (act == "socket") return outcome(tracee.call(SYS_socket, {AF_UNIX, SOCK_STREAM, 0}));
  if (act == "keyctl")
    return outcome(tracee.call(SYS_keyctl, {KEYCTL_GET_KEYRING_ID, KEY_SPEC_THREAD_KEYRING, 1}));
  if (act == "unshare") return outcome(tracee.call(SYS_unshare, {CLONE_NEWUSER, 0, 0}));
  if (act == "send") return outcome(tracee.call(SYS_write, {3, text, static_cast<long>(operand.size())}));
  if (act != "connect") throw std::invalid_argument(act);
  // PATH OWNER DESCRIPTOR: it borrows another process's socket, as the broker does.
  const long owner = tracee.call(SYS_pidfd_open, {std::stoi(arguments.at(3)), 0, 0});
  const long socket = tracee.call(SYS_pidfd_getfd, {owner, std::stoi(arguments.at(4)), 0});
  require_success(socket, "borrow the socket");
  const UnixAddress address(operand);
  return outcome(tracee.call(
      SYS_connect, {socket, tracee.place(&address.value, sizeof address.value), sizeof address.value}));
}

/// PID TEXT: "found" if the text is in the process's writable memory, and otherwise "absent".
std::string search_memory(const Arguments& arguments) {
  constexpr size_t kLargest = size_t{64} << 20;  // More than that is a sanitizer's shadow memory.
  std::ifstream maps("/proc/" + arguments.at(0) + "/maps");
  size_t searched = 0;
  for (std::string range, rights, rest; maps >> range >> rights && std::getline(maps, rest);) {
    const size_t begin = std::stoul(range, nullptr, 16);
    const size_t size = std::stoul(range.substr(range.find('-') + 1), nullptr, 16) - begin;
    if (!rights.starts_with("rw") || size > kLargest) continue;
    std::string bytes(size, '\0');
    const iovec ours{bytes.data(), size};
    const iovec theirs{reinterpret_cast<void*>(begin), size};  // NOLINT(performance-no-int-to-ptr)
    require_success(process_vm_readv(std::stoi(arguments[0]), &ours, 1, &theirs, 1, 0), "read memory");
    if (bytes.find(arguments.at(1)) != std::string::npos) return "found";
    searched += size;
  }
  return searched > 0 ? "absent" : "unreadable";
}

}  // namespace probe
