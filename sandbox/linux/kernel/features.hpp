#pragma once

// What the kernel, and any container around Cordon, lets a sandbox use.

#include <string>

namespace cordon {

struct KernelFeatures {
  /// Whether the sandbox is to use them.
  bool has_namespaces = true;
  /// 0 without Landlock.
  int landlock_abi = 0;
  bool own_proc = true;
  /// With pidfd_getfd.
  bool can_copy_descriptors = false;
  /// Empty when the broker can run.
  std::string why_no_broker;

  bool brokered() const { return why_no_broker.empty(); }
};

/// With `may_share_proc`, also finds out whether a new /proc can be mounted here.
KernelFeatures probe_kernel(bool may_share_proc);
/// For a sandbox without namespaces, which cannot do without the broker.
KernelFeatures probe_kernel_without_namespaces();

/// Tries them in a child. Empty if they work.
std::string why_no_namespaces(bool may_share_proc);

}  // namespace cordon
