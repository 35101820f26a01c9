#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "sandbox/linux/broker/guard.hpp"
#include "sandbox/linux/broker/loopback.hpp"
#include "sandbox/linux/broker/socket_table.hpp"
#include "sandbox/linux/kernel/syscall_rules.hpp"

namespace cordon {

/// What the handlers remember from one call to another, on whichever thread.
struct BrokerMemory {
  struct OwnSocket {
    /// Holding it open keeps its inode number from reuse.
    Fd file;
    struct stat status {};
  };

  std::mutex sockets_mutex;
  /// The sockets that the server has bound in host folders.
  std::vector<std::shared_ptr<const OwnSocket>> own_sockets;

  SocketTable sockets;

  std::mutex terminals_mutex;
  /// Without namespaces, by path: the pseudo-terminals whose masters the server has opened.
  std::map<std::string, Fd> own_terminals;

  std::mutex forks_mutex;
  /// Threads whose fork was just allowed. Their children may not be in /proc yet.
  std::vector<std::pair<pid_t, std::chrono::steady_clock::time_point>> forking_threads;
};

/// What every handler works with.
struct Context {
  Resolver resolver;
  Guard guard;
  FilterOptions options;
  int landlock_abi;
  int proc;
  Loopback& loopback;
  std::shared_ptr<BrokerMemory> memory = std::make_shared<BrokerMemory>();
  /// Of the rules that `guard` has.
  std::uint64_t rules_version = 0;

  /// Locates the path that argument `index` points to.
  Location locate(const Call& call, int folder, size_t index, Follow follow) const {
    return resolver.locate(call, folder, call.read_string(call.arg(index)), follow);
  }
  /// The same for calls that take AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH.
  Location locate_at(const Call& call, int folder, size_t index, int flags) const;
};

struct Handler {
  SyscallMatch match;
  Reply (*handle)(Context&, const Call&);
  /// Whether it may let a call continue where there are no namespaces. Either it decides by the registers
  /// alone, or nothing but metadata is at stake, or Landlock refuses the rest.
  bool may_continue = false;
};

// One table for each family of calls.
std::vector<Handler> lookup_handlers(const FilterOptions& options);
std::vector<Handler> open_handlers(const FilterOptions& options);
std::vector<Handler> probe_handlers(const FilterOptions& options);
std::vector<Handler> entry_handlers();
std::vector<Handler> attribute_handlers();
std::vector<Handler> ioctl_handlers(const FilterOptions& options);
std::vector<Handler> socket_handlers(const FilterOptions& options);
std::vector<Handler> process_handlers(const FilterOptions& options);
std::vector<Handler> limit_handlers(const FilterOptions& options);

void report_if_out_of_descriptors(const Context& context, const Call& call, unsigned wanted);

/// Sets `may_continue` in each.
std::vector<Handler> continuing(std::vector<Handler> handlers);

std::vector<Handler> all_handlers(const FilterOptions& options);
std::vector<SyscallMatch> observed_syscalls(const FilterOptions& options);

}  // namespace cordon
