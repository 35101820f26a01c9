#pragma once

#include <array>

#include "base/files.hpp"

namespace cordon {

/// The gateway's handle on init. When init ends, the kernel ends every other process in the sandbox.
class InitProcess {
 public:
  /// Starts init as PID 1 of new user and PID namespaces, with `stdio` as its streams. It is a fresh program
  /// image with no environment, so it holds nothing of this process's memory. Throws an Error.
  explicit InitProcess(const std::array<int, 3>& stdio);
  InitProcess(const InitProcess&) = delete;
  InitProcess& operator=(const InitProcess&) = delete;
  ~InitProcess() { kill_and_wait(); }

  /// This side's end of the control channel.
  const Fd& channel() const { return channel_; }

  /// For when the channel has closed before init said anything. Throws an Error that gives the cause.
  [[noreturn]] void fail_to_start();

  /// The channel closes once what init has already sent is read.
  void kill();
  /// Gives the wait up if a mount does not answer. The processes are then killed, but not yet gone.
  void kill_and_wait();

 private:
  pid_t pid_ = -1;
  Fd pidfd_;
  Fd channel_;
  /// Carries the cause of a failure before the exec.
  Fd errors_;
};

}  // namespace cordon
