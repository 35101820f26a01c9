// Refuses a fork over limits.processes. Reports an open over limits.openFiles, which the kernel refuses.

#include <sched.h>
#include <sys/socket.h>

#include <thread>

#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/kernel/processes.hpp"

namespace cordon {
namespace {

/// An allowed fork shows in /proc well within this.
constexpr std::chrono::milliseconds kForkTime{20};

Reply start_process(Context& context, const Call& call) {
  const std::uint64_t limit = context.options.limits.processes.value_or(UINT64_MAX);
  const std::lock_guard lock(context.memory->forks_mutex);
  auto& forking = context.memory->forking_threads;
  std::erase_if(forking, [&](const auto& entry) {
    return entry.first == call.thread() || std::chrono::steady_clock::now() - entry.second > kForkTime;
  });
  size_t count = list_processes(context.proc).size();
  if (count < limit && count + forking.size() >= limit) {
    std::this_thread::sleep_for(kForkTime);
    forking.clear();
    count = list_processes(context.proc).size();
  }
  if (count < limit) {
    forking.emplace_back(call.thread(), std::chrono::steady_clock::now());
    return Reply::continue_in_kernel();
  }
  report({ViolationKind::limit, std::string(call.name), "a new process",
          "limits.processes: " + std::to_string(limit)});
  return Reply::error(EAGAIN);
}

Reply take_descriptor(Context& context, const Call& call) {
  report_if_out_of_descriptors(context, call, 1);
  return Reply::continue_in_kernel();
}

Reply take_two_descriptors(Context& context, const Call& call) {
  report_if_out_of_descriptors(context, call, 2);
  return Reply::continue_in_kernel();
}

}  // namespace

void report_if_out_of_descriptors(const Context& context, const Call& call, unsigned wanted) {
  const auto& limit = context.options.limits.open_files;
  if (!limit) return;
  // The kernel hands out the lowest free number, so a search from the top usually ends at once.
  const std::string folder = std::to_string(call.thread()) + "/fd/";
  for (std::uint64_t number = *limit; number-- > 0 && wanted > 0;) {
    if (type_at(folder + std::to_string(number), context.proc) == FileType::missing) --wanted;
  }
  if (wanted == 0) return;
  report({ViolationKind::limit, std::string(call.name), "a new descriptor",
          "limits.openFiles: " + std::to_string(*limit)});
}

std::vector<Handler> limit_handlers(const FilterOptions& options) {
  std::vector<Handler> handlers;
  if (options.limits.processes) {
    handlers.push_back({{CORDON_CALL(clone), {equals(0, 0, CLONE_THREAD)}}, start_process});
#ifdef SYS_fork
    handlers.insert(handlers.end(),
                    {{{CORDON_CALL(fork)}, start_process}, {{CORDON_CALL(vfork)}, start_process}});
#endif
  }
  if (options.limits.open_files) {
    handlers.insert(handlers.end(),
                    {{{CORDON_CALL(accept4)}, take_descriptor},
                     {{CORDON_CALL(dup)}, take_descriptor},
                     {{CORDON_CALL(pipe2)}, take_two_descriptors},
                     {{CORDON_CALL(socketpair), {equals(0, AF_UNIX), equals(1, SOCK_STREAM, 0xf)}},
                      take_two_descriptors}});
    if (!options.makes_sockets) handlers.push_back({{CORDON_CALL(socket)}, take_descriptor});
  }
  return continuing(std::move(handlers));
}

}  // namespace cordon
