#include "sandbox/linux/kernel/seccomp.hpp"

#include <sys/syscall.h>

#include "base/error.hpp"
#include "sandbox/linux/kernel/abi.hpp"

namespace cordon {

Fd load_filter(const Filter& filter, bool with_listener) {
  const sock_fprog program{static_cast<unsigned short>(filter.size()),
                           const_cast<sock_filter*>(filter.data())};
  // A signal must not restart a call that the broker is already carrying out.
  const unsigned flags = with_listener ? SECCOMP_FILTER_FLAG_NEW_LISTENER | abi::kSeccompWaitKillableRecv : 0;
  const long result =
      check(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program), "load the seccomp filter");
  return with_listener ? Fd(result) : Fd();
}

}  // namespace cordon
