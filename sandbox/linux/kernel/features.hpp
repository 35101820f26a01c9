#pragma once

// What the kernel, and any container around Cordon, lets a sandbox use.

#include <string>

namespace cordon {

struct KernelFeatures {
  /// 0 without Landlock.
  int landlock_abi = 0;
  bool own_proc = true;
  /// Empty when the broker can run.
  std::string why_no_broker;

  bool brokered() const { return why_no_broker.empty(); }
};

/// With `may_share_proc`, also finds out whether a new /proc can be mounted here.
KernelFeatures probe_kernel(bool may_share_proc);

}  // namespace cordon
