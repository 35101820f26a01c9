// A fork that runs no atfork handlers, for a program that may have threads. Another thread may have held any
// lock at that moment, so the child may only make system calls.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

namespace cordon {

inline pid_t raw_clone(unsigned long flags) {
  return static_cast<pid_t>(syscall(SYS_clone, flags, 0, 0, 0, 0));
}

// ThreadSanitizer wraps libc's `dup3` and `_exit`. It does not know of the clone, so it would report a race
// on the descriptor, and wait at exit for a lock that nobody will release.

inline bool raw_dup(int from, int to) {
  return syscall(SYS_dup3, from, to, 0) >= 0;
}

[[noreturn]] inline void raw_exit(int status) {
  for (;;) syscall(SYS_exit_group, status);
}

}  // namespace cordon
