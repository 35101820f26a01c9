#pragma once

#include "sandbox/linux/outside/backend.hpp"

namespace cordon {

/// Confines a command with namespaces and mounts, and with Landlock and the broker where the kernel has them.
class NamespacesBackend : public LinuxBackend {
 public:
  Description describe() const override { return {.name = "namespaces"}; }
  KernelFeatures probe(const Policy& policy) const override {
    return probe_kernel(policy.enable_weaker_nested_sandbox);
  }
  void require_features(const Policy& policy, const KernelFeatures& features) const override;
  std::unique_ptr<FileView> make_view(FileView::Inputs inputs) const override;
};

}  // namespace cordon
