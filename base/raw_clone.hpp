#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#ifdef __SANITIZE_THREAD__
// From <sanitizer/linux_syscall_hooks.h>, which GCC does not install.
extern "C" void __sanitizer_syscall_pre_impl_fork();
extern "C" void __sanitizer_syscall_post_impl_fork(long result);
#endif

namespace cordon {

/// A fork that runs no atfork handlers, for a program that may have threads. Another thread may have held any
/// lock at that moment, so the child may only make system calls.
inline pid_t raw_clone(unsigned long flags) {
#ifdef __SANITIZE_THREAD__
  __sanitizer_syscall_pre_impl_fork();  // Or the child could inherit the sanitizer's own locks.
#endif
  const long pid = syscall(SYS_clone, flags, 0, 0, 0, 0);
#ifdef __SANITIZE_THREAD__
  __sanitizer_syscall_post_impl_fork(pid);
#endif
  return static_cast<pid_t>(pid);
}

}  // namespace cordon
