#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"

namespace cordon {

/// 0 where the kernel has no Landlock.
int landlock_abi();
/// Whether a domain can keep signals inside (Linux 6.12).
bool landlock_scopes_signals();

/// The ABI from which Landlock can refuse connections to Unix sockets by path (Linux 7.1).
inline constexpr int kLandlockAbiForSockets = 9;

struct LandlockDomain {
  /// Files under these may be changed.
  std::vector<std::string> writable;
  /// Files at or under these may be opened for writing, and so may the output streams.
  std::vector<std::string> openable = {};
  /// Empty folders under this one may be removed.
  std::string removable = {};
  /// Refuse connections to Unix sockets that were created outside the domain, if the kernel can.
  bool blocks_outside_sockets = false;
  /// If set, only files under these may be run or opened for reading, and no folder may be. Nor may a TCP
  /// socket be bound or connected, if the kernel can refuse that.
  std::optional<std::vector<std::string>> runnable = {};
};

/// The devices and the /proc of a sandbox that has its own, for `LandlockDomain::openable`.
std::vector<std::string> own_devices_and_proc();

/// Restricts the calling thread and all that it starts afterwards, in their signals too if the kernel can.
/// Needs ABI 2.
void enter_landlock_domain(int abi, const LandlockDomain& domain);

/// For landlock_restrict_self(2): it lets sockets be created under `folder` alone.
Fd ruleset_for_binding_in(const Fd& folder);

}  // namespace cordon
