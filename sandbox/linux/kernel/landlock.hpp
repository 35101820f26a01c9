#pragma once

#include <string>
#include <vector>

namespace cordon {

/// 0 where the kernel has no Landlock.
int landlock_abi();

/// The ABI from which Landlock can refuse connections to Unix sockets by path (Linux 7.1).
inline constexpr int kLandlockAbiForSockets = 9;

struct LandlockDomain {
  /// Files under these may be changed. So may the sandbox's devices, its /proc and the output streams.
  std::vector<std::string> writable;
  /// Refuse connections to Unix sockets that were created outside the domain, if the kernel can.
  bool blocks_outside_sockets = false;
};

/// Restricts the calling thread and all that it starts afterwards. Needs ABI 2.
void enter_landlock_domain(int abi, const LandlockDomain& domain);

}  // namespace cordon
