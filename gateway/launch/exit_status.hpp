#pragma once

#include <string>

namespace cordon {

/// How a command ended, decoded from a status of `waitpid`.
struct ExitStatus {
  static ExitStatus from_wait_status(int wait_status);
  /// The shell's convention: 128 plus the signal's number.
  static int code_for_signal(int signal) { return 128 + signal; }

  /// What Cordon exits with.
  int code = 0;
  /// It exited with an error or dumped core, as opposed to succeeding or being told to stop.
  bool failed_by_itself = false;
  /// For example "exited with status 1".
  std::string description;
};

}  // namespace cordon
