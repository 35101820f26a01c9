#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace cordon {

/// The caller's descendants, without the command's parent. Throws an Error.
std::vector<pid_t> list_processes(int proc);
/// The /proc folder of a process or thread that descends from the caller, which goes on naming it if its id
/// is reused. Otherwise empty, with errno set to EPERM or ESRCH.
Fd open_descendant(int proc, pid_t id);
/// Like kill(2) for one process, but only for a descendant of the caller.
int signal_descendant(int proc, pid_t process, int signal);
/// For the main thread of a subreaper: kills and reaps its children until it has none.
void end_descendants(int proc);

/// Names the command's parent, or -1 once its id is free again.
void exclude_from_process_list(pid_t parent);

/// Asks the scheduler to run the calling thread, and those that it starts, sooner after they wake. Their
/// share of the CPU stays the same. It has no effect before Linux 6.12.
void request_short_time_slice();

/// A number from a /proc file of "Name: value" lines.
std::optional<std::uint64_t> proc_field(std::string_view text, std::string_view name, int base = 10);

}  // namespace cordon
