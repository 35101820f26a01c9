#pragma once

#include <chrono>
#include <optional>

#include "base/fd.hpp"
#include "sandbox/linux/init/launch.hpp"

namespace cordon {

/// Holds the limits that an unprivileged user can get from no kernel switch. Cgroups need delegation, an
/// address-space limit breaks V8, and RLIMIT_NPROC counts threads and spares user 0.
class Watchdog {
 public:
  Watchdog(const Launch& launch, Fd proc, int control);

  /// Ends what is over a limit, and says when to look again; nothing if there is nothing to watch.
  /// Throws an Error if it cannot measure, which must end the sandbox.
  std::optional<std::chrono::milliseconds> inspect();

 private:
  std::chrono::milliseconds inspect_memory(std::uint64_t limit_kib);
  void inspect_processes(std::uint64_t limit);
  std::uint64_t kib_of(pid_t process, bool exactly) const;

  const Launch& launch_;
  Fd proc_;
  int control_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace cordon
