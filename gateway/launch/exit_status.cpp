#include "gateway/launch/exit_status.hpp"

#include <sys/wait.h>

#include <cstring>

namespace cordon {

ExitStatus ExitStatus::from_wait_status(int wait_status) {
  if (WIFEXITED(wait_status)) {
    const int code = WEXITSTATUS(wait_status);
    return {.code = code,
            .failed_by_itself = code != 0,
            .description = "exited with status " + std::to_string(code)};
  }
  const int code = code_for_signal(WTERMSIG(wait_status));
  const char* name = sigabbrev_np(WTERMSIG(wait_status));
  return {.code = code,
          .failed_by_itself = WCOREDUMP(wait_status) != 0,
          .description = "was killed by " + (name == nullptr ? "a signal" : "SIG" + std::string(name)) +
                         " (status " + std::to_string(code) + ")"};
}

}  // namespace cordon
