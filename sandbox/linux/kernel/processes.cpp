#include "sandbox/linux/kernel/processes.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "sandbox/linux/kernel/abi.hpp"

namespace cordon {
namespace {

std::atomic<pid_t> command_parent{-1};

/// The entries of a folder in /proc that are numbers. Empty if its process is gone.
std::vector<pid_t> ids_in(int proc, const std::string& folder) {
  const Fd listing(openat(proc, folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const auto entries = listing ? list_folder(listing.get()) : std::nullopt;
  if (!entries && errno != ENOENT && errno != ESRCH) throw Error("cannot list /proc: " + errno_text());
  std::vector<pid_t> ids;
  for (const FolderEntry& entry : entries.value_or(std::vector<FolderEntry>())) {
    if (const auto id = parse_unsigned(entry.name)) ids.push_back(static_cast<pid_t>(*id));
  }
  return ids;
}

std::vector<pid_t> list_children(int proc, pid_t process) {
  std::vector<pid_t> children;
  const std::string tasks = std::to_string(process) + "/task/";
  // Init forks only on its main thread, and orphans go there too.
  for (const pid_t thread : process == getpid() ? std::vector{process} : ids_in(proc, tasks)) {
    const auto text = read_file(tasks + std::to_string(thread) + "/children", SIZE_MAX, proc);
    if (!text && errno != ENOENT && errno != ESRCH) throw Error("cannot list the processes: " + errno_text());
    if (!text) continue;
    for (const std::string_view id : split(*text, " \n"))
      children.push_back(static_cast<pid_t>(parse_unsigned(id).value_or(0)));
  }
  return children;
}

Fd open_process(int proc, pid_t id) {
  return Fd(openat(proc, std::to_string(id).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

/// -1 once the process is gone.
pid_t parent_of_process(const Fd& process) {
  constexpr size_t kFirstLines = 512;
  const auto parent = proc_field(read_file("status", kFirstLines, process.get()).value_or(""), "PPid");
  return parent ? static_cast<pid_t>(*parent) : -1;
}

/// Lists a process's children after it has been killed, when it can no longer fork. So the walk overtakes a
/// chain that keeps growing. `child` must be the caller's.
void kill_tree(int proc, pid_t child) {
  std::vector<std::pair<pid_t, Fd>> killed;
  killed.emplace_back(child, open_process(proc, child));
  while (!killed.empty()) {
    const auto [parent_id, parent] = std::move(killed.back());
    killed.pop_back();
    for (const pid_t id : list_children(proc, parent_id)) {
      Fd process = open_process(proc, id);
      // In this order, so that neither id can have been reused.
      if (parent_of_process(process) != parent_id || parent_of_process(parent) < 0) continue;
      syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0);
      killed.emplace_back(id, std::move(process));
    }
  }
}

}  // namespace

void exclude_from_process_list(pid_t parent) {
  command_parent = parent;
}

std::vector<pid_t> list_processes(int proc) {
  const pid_t self = getpid();
  std::vector<pid_t> processes = self == 1 ? ids_in(proc, ".") : list_children(proc, self);
  for (size_t i = 0; self != 1 && i < processes.size(); ++i)
    std::ranges::copy(list_children(proc, processes[i]), std::back_inserter(processes));
  std::erase_if(processes, [&](pid_t process) { return process == self || process == command_parent; });
  return processes;
}

Fd open_descendant(int proc, pid_t id) {
  constexpr int kMaxRetries = 64;
  Fd process = open_process(proc, id);
  Fd ancestor;
  for (int retries = 0; retries < kMaxRetries;) {
    const Fd& child = ancestor ? ancestor : process;
    const pid_t parent_id = parent_of_process(child);
    if (parent_id == getpid()) return process;
    if (parent_id < 0 && !ancestor) {
      errno = ESRCH;
      return {};
    }
    Fd parent = parent_id > 0 ? open_process(proc, parent_id) : Fd();
    // If the child still has that parent, the id was not reused before it was opened.
    if (parent_id < 0 || parent_of_process(child) != parent_id) {
      ancestor.reset();
      ++retries;
    } else if (parent) {
      ancestor = std::move(parent);
    } else {
      break;
    }
  }
  errno = EPERM;
  return {};
}

int signal_descendant(int proc, pid_t process, int signal) {
  const Fd handle = open_descendant(proc, process);
  return handle ? static_cast<int>(syscall(SYS_pidfd_send_signal, handle.get(), signal, nullptr, 0)) : -1;
}

void end_descendants(int proc) {
  // A child's id is not reused before it is reaped, and its own children come next.
  for (pid_t reaped = 0; reaped >= 0;) {
    try {
      const std::vector<pid_t> children = list_children(proc, getpid());
      for (const pid_t child : children) kill(child, SIGKILL);
      for (const pid_t child : children) kill_tree(proc, child);
    } catch (const std::exception&) {
      // The broker's threads give their descriptors back as their callers end.
    }
    bool has_reaped = false;
    while ((reaped = waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) has_reaped = true;
    if (reaped == 0 && !has_reaped) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

void request_short_time_slice() {
  constexpr std::uint64_t kShortestSliceNanoseconds = 100'000;
  abi::SchedulerAttributes attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
      attributes.policy != SCHED_OTHER)
    return;
  attributes.runtime = kShortestSliceNanoseconds;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

std::optional<std::uint64_t> proc_field(std::string_view text, std::string_view name, int base) {
  const size_t start = text.find("\n" + std::string(name) + ":");
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view rest = trim(text.substr(start + name.size() + 2));
  return parse_unsigned(rest.substr(0, rest.find_first_of(" \n")), base);
}

}  // namespace cordon
