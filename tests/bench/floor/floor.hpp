#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>

namespace cordon::floor {

inline int require(long result, const char* step) {
  if (result >= 0) return static_cast<int>(result);
  std::perror(step);
  _exit(1);
}

/// Exits with 0 if `child` does.
[[noreturn]] inline void exit_with(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  _exit(status == 0 ? 0 : 1);
}

/// Looks for the paths of the default profile, and lists each folder of the project, as for .env files.
void survey();
/// Returns in a child, which is their first process. Its parent makes the survey meanwhile.
void enter_namespaces(bool with_network);
/// For that child.
void wait_for_survey();
/// Enters a Landlock domain, and loads a filter as long as init's.
void confine_init();

/// Applies to the calling thread alone, and to the processes that it starts.
int listen_to_file_calls(bool sees_lstat);
[[noreturn]] void answer_calls(int listener, bool makes_all_opens);

/// Puts pipes in place of descriptors 0 and 1, and relays on a thread. It passes whole lines, and looks
/// for a report before each.
void start_relay(void (*inspect)(std::string_view line));

}  // namespace cordon::floor
