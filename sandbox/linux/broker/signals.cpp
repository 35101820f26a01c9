#include <csignal>

#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/kernel/processes.hpp"

namespace cordon {
namespace {

/// On a terminal the command stays in its caller's process group, and `kill(0, ...)` would reach the
/// host's processes in it. This signals the members inside the sandbox only.
Reply signal_own_group(Context& context, const Call& call) {
  // The caller's outside group has id 0 in this PID namespace. A process that has left it cannot rejoin it.
  if (or_fail(getpgid(call.thread())) != 0) return Reply::continue_in_kernel();
  for (const pid_t process : list_processes(context.proc)) {
    if (getpgid(process) == 0 && kill(process, call.int_arg(1)) != 0 && errno == EINVAL)
      return Reply::error(EINVAL);
  }
  return Reply::result(0);
}

}  // namespace

std::vector<Handler> signal_handlers(const FilterOptions& options) {
  if (!options.shares_process_group) return {};
  return {{{CORDON_CALL(kill), {equals(0, 0)}}, signal_own_group}};
}

}  // namespace cordon
