#include "sandbox/linux/init/watchdog.hpp"

#include <sys/statfs.h>

#include <algorithm>
#include <csignal>
#include <numeric>

#include "base/error.hpp"
#include "sandbox/linux/control/messages.hpp"
#include "sandbox/linux/kernel/processes.hpp"

namespace cordon {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kShortest{10};
constexpr milliseconds kLongest{250};
/// About as fast as one core touches new memory.
constexpr std::uint64_t kKibPerMillisecond = 2048;

}  // namespace

std::optional<milliseconds> Watchdog::inspect() {
  const Limits& limits = launch_.options.limits;
  if (!limits.memory_mib && !limits.processes) return std::nullopt;
  const auto now = std::chrono::steady_clock::now();
  if (now >= next_inspection_) {
    if (limits.processes) inspect_processes(*limits.processes);
    next_inspection_ = now + (limits.memory_mib ? inspect_memory(*limits.memory_mib << 10) : kLongest);
  }
  return std::chrono::ceil<milliseconds>(next_inspection_ - now);
}

/// The broker refuses a fork over the limit. This is the fallback for reduced mode, and for forks that raced.
void Watchdog::inspect_processes(std::uint64_t limit) {
  const std::vector<pid_t> processes = list_processes(proc_);
  if (processes.size() <= limit) return;
  control::report(control::kHelperChannel, {ViolationKind::limit, "kill", "the newest processes",
                                            "limits.processes: " + std::to_string(limit)});
  for (size_t i = limit; i < processes.size(); ++i) signal_descendant(proc_, processes[i], SIGKILL);
}

/// Without `exactly` it is faster, but counts a copy-on-write page in every process that shares it.
std::uint64_t Watchdog::kib_of(pid_t process, bool exactly) const {
  const std::string tasks = std::to_string(process) + "/task";
  std::vector<FolderEntry> threads{{std::to_string(process), FileType::folder}};
  for (size_t i = 0; i < threads.size(); ++i) {
    const auto text =
        read_file(tasks + "/" + threads[i].name + (exactly ? "/smaps_rollup" : "/status"), 16384, proc_);
    if (!text && errno != ENOENT && errno != ESRCH && errno != EACCES) check(-1, "measure memory");
    const auto field = [&](const char* exact, const char* quick) {
      return proc_field(text.value_or(""), exactly ? exact : quick);
    };
    if (const auto own = field("Pss_Anon", "RssAnon")) {
      return *own + field("Pss_Shmem", "RssShmem").value_or(0) + field("SwapPss", "VmSwap").value_or(0);
    }
    // Once the main thread has exited it shows no memory, so the other threads are asked.
    const Fd listing(i == 0 ? openat(proc_, tasks.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1);
    if (const auto others = listing ? list_folder(listing.get()) : std::nullopt)
      threads.insert(threads.end(), others->begin(), others->end());
  }
  return exactly ? kib_of(process, false) : 0;
}

milliseconds Watchdog::inspect_memory(std::uint64_t limit_kib) {
  std::uint64_t in_files = 0;
  for (const std::string& folder : launch_.rules.private_folders) {
    if (launch_.rules.path_map.is_on()) break;  // With this limit, they are on a disk.
    struct statfs usage {};
    if (statfs(folder.c_str(), &usage) == 0)
      in_files += (usage.f_blocks - usage.f_bfree) * static_cast<std::uint64_t>(usage.f_bsize) >> 10;
  }
  const std::vector<pid_t> processes = list_processes(proc_);
  std::vector<std::uint64_t> sizes(processes.size());
  for (const bool exactly : {false, true}) {
    std::transform(processes.begin(), processes.end(), sizes.begin(),
                   [&](pid_t process) { return kib_of(process, exactly); });
    const std::uint64_t total = std::accumulate(sizes.begin(), sizes.end(), in_files);
    if (total <= limit_kib || processes.empty()) {
      return std::clamp(milliseconds((limit_kib - std::min(total, limit_kib)) / kKibPerMillisecond),
                        kShortest, kLongest);
    }
  }
  control::report(control::kHelperChannel, {ViolationKind::limit, "kill", "memory",
                                            "limits.memoryMiB: " + std::to_string(limit_kib >> 10)});
  signal_descendant(
      proc_, processes[static_cast<size_t>(std::max_element(sizes.begin(), sizes.end()) - sizes.begin())],
      SIGKILL);
  return 5 * kShortest;  // Time for it to give its memory back.
}

}  // namespace cordon
