#pragma once

#include <chrono>
#include <optional>

#include "sandbox/linux/control/launch.hpp"

namespace cordon {

/// Enforces the memory and process limits by polling /proc. Cgroups need delegation, an
/// address-space limit breaks V8, and RLIMIT_NPROC counts threads and spares user 0.
class Watchdog {
 public:
  Watchdog(const control::Launch& launch, int proc) : launch_(launch), proc_(proc) {}

  /// Ends what is over a limit, and says when to look again; nothing if there is nothing to watch.
  /// Throws an Error if it cannot measure, which must end the sandbox.
  std::optional<std::chrono::milliseconds> inspect();

 private:
  std::chrono::milliseconds inspect_memory(std::uint64_t limit_kib);
  void inspect_processes(std::uint64_t limit);
  std::uint64_t kib_of(pid_t process, bool exactly) const;

  const control::Launch& launch_;
  int proc_;
  std::chrono::steady_clock::time_point next_inspection_;
};

}  // namespace cordon
