#pragma once

#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <string_view>
#include <vector>

#include "cordon/policy.hpp"

/// The first two fields of a SyscallMatch.
#define CORDON_CALL(name) SYS_##name, #name

namespace cordon {

struct FilterOptions {
  /// Without a broker, the kernel refuses calls by itself and none is reported.
  bool brokered = true;
  bool observe_reads = false;
  bool allow_all_unix_sockets = false;
  bool allow_nested_user_namespaces = false;
  /// The command stays in its caller's process group, to keep the terminal.
  bool shares_process_group = false;
  Limits limits = {};
  /// stat and access too, to learn which files the sandbox has kept from the command.
  bool observe_probes = false;
  /// A refusal that a grant would lift waits for the gateway; see `SandboxEvents::ask_access`.
  bool asks_access = false;
  bool asks_at_stat = false;
  /// Without them, the broker also holds reads, the network and what names another process.
  bool has_namespaces = true;
  /// The broker creates each socket and keeps a copy, because it cannot take one with pidfd_getfd.
  bool makes_sockets = false;
  /// Neither a PID namespace nor Landlock keeps signals inside.
  bool judges_signals = false;
};

/// A test of one argument register. Memory is never tested, since another thread could change it (TOCTOU).
struct Condition {
  enum class Test { masked_equal, greater };

  unsigned argument;
  Test test;
  std::uint64_t value;
  std::uint64_t mask = UINT32_MAX;

  bool holds(const unsigned long long* arguments) const {
    return test == Test::greater ? arguments[argument] > value : (arguments[argument] & mask) == value;
  }
};

inline Condition equals(unsigned argument, std::uint64_t value, std::uint64_t mask = UINT32_MAX) {
  return {argument, Condition::Test::masked_equal, value & mask, mask};
}

/// It tests all 64 bits, so an int with garbage above it matches too.
inline Condition exceeds(unsigned argument, std::uint64_t value) {
  return {argument, Condition::Test::greater, value};
}

struct SyscallMatch {
  int number;
  std::string_view name;
  std::vector<Condition> conditions = {};

  bool matches(const seccomp_data& call) const {
    return number == call.nr &&
           std::all_of(conditions.begin(), conditions.end(),
                       [&](const Condition& condition) { return condition.holds(call.args); });
  }
};

/// Whether a call was made through the ABI of `architecture`, and not as i386, x32 or 32-bit Arm.
bool is_native_call(const seccomp_data& call, std::uint32_t architecture);

struct RefusedSyscall {
  SyscallMatch match;
  /// Completes "the sandbox refuses ...".
  std::string_view what;
};

/// `own`, and what any helper process needs for memory, threads and the descriptors that it has. There is no
/// fork, no exec, and no way to map new code.
std::vector<SyscallMatch> with_runtime_syscalls(std::vector<SyscallMatch> own);

std::vector<RefusedSyscall> refused_syscalls(const FilterOptions& options);
struct QuietAnswer {
  SyscallMatch match;
  /// An errno, or 0 for a success that has no effect.
  int error = ENOSYS;
};

/// Calls that the kernel answers as if it lacked the feature, upon which programs use another way.
std::vector<QuietAnswer> quiet_answers(const FilterOptions& options);

}  // namespace cordon
