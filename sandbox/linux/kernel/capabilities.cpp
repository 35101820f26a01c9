#include "sandbox/linux/kernel/capabilities.hpp"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"

namespace cordon {

bool keep_capabilities_across_exec() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return false;
  for (__user_cap_data_struct& set : sets) set.inheritable = set.permitted;
  if (syscall(SYS_capset, &header, sets.data()) != 0) return false;
  for (int capability = 0;; ++capability) {
    // EINVAL comes after the last one that the kernel knows.
    if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) != 0) return errno == EINVAL;
  }
}

void drop_capabilities(std::uint64_t keep) {
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
  // Only CAP_SETPCAP may empty the bounding set. Without it, no_new_privs alone keeps user 0 from getting
  // that set back at exec.
  for (int capability = 0, held = 0; (held = prctl(PR_CAPBSET_READ, capability)) >= 0; ++capability) {
    if (held == 0 || prctl(PR_CAPBSET_DROP, capability) == 0) continue;
    if (errno == EPERM) break;
    check(-1, "empty the capability bounding set");
  }
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  const auto low = static_cast<std::uint32_t>(keep);
  const auto high = static_cast<std::uint32_t>(keep >> 32);
  std::array<__user_cap_data_struct, 2> sets{{{low, low, 0}, {high, high, 0}}};
  check(syscall(SYS_capset, &header, sets.data()), "drop capabilities");
  check(syscall(SYS_capget, &header, sets.data()), "read capabilities");
  if (sets[0].permitted != low || sets[1].permitted != high)
    throw Error("capabilities remain after dropping them");
}

}  // namespace cordon
