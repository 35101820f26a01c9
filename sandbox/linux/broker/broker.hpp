#pragma once

#include <vector>

#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/control/launch.hpp"

namespace cordon {

/// Answers the seccomp notifications of one sandbox, one at a time. Calls that may block go to a Worker.
class Broker {
 public:
  /// `proc` is a handle to the sandbox's /proc.
  Broker(const control::Launch& launch, Fd listener, int proc, Fd lock_file);
  /// Returns when no confined process is left.
  void run();

 private:
  Reply dispatch(Call& call);

  Fd listener_;
  std::uint32_t architecture_;
  RenameLock lock_;
  Context context_;
  std::vector<Handler> handlers_;
  std::vector<RefusedSyscall> refused_;
};

}  // namespace cordon
