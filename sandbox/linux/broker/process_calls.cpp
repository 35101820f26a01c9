// Calls that name another process. A PID namespace confines them all, and from Linux 6.12 Landlock confines
// signals. Those that read or change a process's memory or descriptors pass the kernel's ptrace check, which
// Landlock refuses outside the domain.

#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/kernel/abi.hpp"
#include "sandbox/linux/kernel/processes.hpp"

namespace cordon {
namespace {

/// Signals the sandbox's processes for which `is_meant` holds. The caller comes last, since that may end it.
Reply signal_each(const Context& context, const Call& call, const std::function<bool(pid_t)>& is_meant) {
  std::vector<pid_t> processes = list_processes(context.proc);
  std::erase_if(processes, [&](pid_t process) { return !is_meant(process); });
  std::partition(processes.begin(), processes.end(),
                 [caller = call.process()](pid_t process) { return process != caller; });
  for (const pid_t process : processes) {
    if (signal_descendant(context.proc, process, call.int_arg(1)) != 0 && errno == EINVAL)
      return Reply::error(EINVAL);
  }
  return Reply::from_errno(processes.empty() ? ESRCH : 0);
}

/// On a terminal the command stays in its caller's process group, and `kill(0, ...)` would reach the
/// host's processes in it. This signals the members inside the sandbox only.
Reply signal_own_group(Context& context, const Call& call) {
  // The caller's outside group has id 0 in this PID namespace. A process that has left it cannot rejoin it.
  if (or_fail(getpgid(call.thread())) != 0) return Reply::continue_in_kernel();
  return signal_each(context, call, [](pid_t process) { return getpgid(process) == 0; });
}

/// Only the caller's own ids cannot be reused between the check and the kernel's turn.
bool is_caller(const Call& call, pid_t id) {
  return id == call.thread() || id == call.process();
}

Reply signal_processes(Context& context, const Call& call) {
  const pid_t target = call.int_arg(0);
  // Without a terminal, the sandbox has sessions of its own, and no group of those has another member.
  if (target == 0 ? !context.options.shares_process_group : is_caller(call, target))
    return Reply::continue_in_kernel();
  if (target > 0) return Reply::result(signal_descendant(context.proc, target, call.int_arg(1)));
  if (target == -1)
    return signal_each(context, call, [caller = call.process()](pid_t process) { return process != caller; });
  const long group = target == 0 ? or_fail(getpgid(call.thread())) : -long{target};
  return signal_each(context, call, [group](pid_t process) { return getpgid(process) == group; });
}

Reply signal_thread(Context& /*context*/, const Call& call) {
  if (call.int_arg(0) == call.thread()) return Reply::continue_in_kernel();
  return Reply::result(tgkill(call.process(), call.int_arg(0), call.int_arg(1)));
}

/// A signal for a thread of another process goes to that process.
Reply signal_thread_of_process(Context& context, const Call& call) {
  if (is_caller(call, call.int_arg(0))) return Reply::continue_in_kernel();
  return Reply::result(signal_descendant(context.proc, call.int_arg(0), call.int_arg(2)));
}

template <size_t kIndex>
Reply require_caller(Context& /*context*/, const Call& call) {
  const pid_t id = call.int_arg(kIndex);
  return id == 0 || is_caller(call, id) ? Reply::continue_in_kernel() : Reply::error(EPERM);
}

/// For calls that change only how a thread is scheduled, and that programs make for their other threads.
template <size_t kIndex>
Reply require_descendant(Context& context, const Call& call) {
  const pid_t id = call.int_arg(kIndex);
  const bool is_inside = id == 0 || id == call.thread() || open_descendant(context.proc, id);
  return is_inside ? Reply::continue_in_kernel() : Reply::error(errno);
}

/// The kernel stops a whole group if one member uses the terminal from the background.
Reply join_group(Context& context, const Call& call) {
  const pid_t group = call.int_arg(1);
  const bool is_inside = group <= 0 || open_descendant(context.proc, group) ||
                         std::ranges::any_of(list_processes(context.proc),
                                             [&](pid_t process) { return getpgid(process) == group; });
  return is_inside ? Reply::continue_in_kernel() : Reply::error(EPERM);
}

}  // namespace

std::vector<Handler> process_handlers(const FilterOptions& options) {
  if (options.has_namespaces) {
    if (!options.shares_process_group) return {};
    return {{{CORDON_CALL(kill), {equals(0, 0)}}, signal_own_group}};
  }
  const Condition names_process = exceeds(0, 0);
  std::vector<Handler> handlers{
      {{CORDON_CALL(prlimit64), {names_process, exceeds(2, 0)}}, require_caller<0>},
      {{CORDON_CALL(sched_setaffinity), {names_process}}, require_descendant<0>},
      {{CORDON_CALL(sched_setscheduler), {names_process}}, require_descendant<0>},
      {{CORDON_CALL(sched_setparam), {names_process}}, require_descendant<0>},
      {{CORDON_CALL(sched_setattr), {names_process}}, require_descendant<0>},
      {{CORDON_CALL(setpriority), {equals(0, PRIO_PROCESS), exceeds(1, 0)}}, require_descendant<1>},
      {{CORDON_CALL(ioprio_set), {equals(0, abi::kIoPriorityProcess), exceeds(1, 0)}}, require_descendant<1>},
  };
  if (options.shares_process_group) handlers.push_back({{CORDON_CALL(setpgid), {exceeds(1, 0)}}, join_group});
  if (options.judges_signals) {
    handlers.insert(handlers.end(), {{{CORDON_CALL(kill)}, signal_processes},
                                     {{CORDON_CALL(tkill)}, signal_thread},
                                     {{CORDON_CALL(tgkill)}, signal_thread_of_process},
                                     {{CORDON_CALL(rt_sigqueueinfo)}, require_caller<0>},
                                     {{CORDON_CALL(rt_tgsigqueueinfo)}, require_caller<0>},
                                     {{CORDON_CALL(fcntl), {equals(1, F_SETOWN)}}, require_caller<2>}});
  }
  return continuing(std::move(handlers));
}

}  // namespace cordon
