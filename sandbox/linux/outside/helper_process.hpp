#pragma once

#include <array>

#include "base/files.hpp"
#include "sandbox/linux/embedded_programs.hpp"

namespace cordon {

/// The gateway's handle on init or the inspector. When it ends, all that it has started has ended.
class HelperProcess {
 public:
  /// Starts it with `stdio` as its streams: as PID 1 of new user and PID namespaces, or else with one
  /// argument that says so. It is a fresh program image with no environment, so it holds nothing of this
  /// process's memory. Throws an Error.
  HelperProcess(const EmbeddedProgram& program, const std::array<int, 3>& stdio, bool in_namespaces);
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess() { kill_and_wait(); }

  /// This side's end of the control channel.
  const Fd& channel() const { return channel_; }

  /// For when the channel has closed before it said anything. Throws an Error that gives the cause.
  [[noreturn]] void fail_to_start();

  /// The channel closes once what it has already sent is read.
  void kill();
  /// Gives the wait up if a mount does not answer. The processes are then killed, but not yet gone.
  void kill_and_wait();

 private:
  void send_signal(int signal) const;

  EmbeddedProgram program_;
  bool in_namespaces_;
  pid_t pid_ = -1;
  Fd pidfd_;
  Fd channel_;
  /// Carries the cause of a failure before the exec.
  Fd errors_;
};

}  // namespace cordon
