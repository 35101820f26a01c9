#pragma once

#include <unistd.h>

#include <cstdio>
#include <string>

namespace cordon::floor {

inline int require(long result, const char* step) {
  if (result >= 0) return static_cast<int>(result);
  std::perror(step);
  _exit(1);
}

/// Looks for the paths of the default profile, and lists each folder of the project, as for .env files.
void survey();
/// Returns in a child, which is their first process.
void enter_namespaces(bool with_network);
/// Enters a Landlock domain, and loads a filter as long as init's.
void confine_init();

/// Applies to the calling thread alone, and to the processes that it starts.
int listen_to_file_calls(bool sees_lstat);
[[noreturn]] void answer_calls(int listener, bool makes_all_opens);

/// Puts pipes in place of descriptors 0 and 1, and relays on a thread. It passes whole lines, and looks
/// for a report before each.
void start_relay(void (*inspect)(std::string& line));

}  // namespace cordon::floor
