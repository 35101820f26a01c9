#pragma once

#include "sandbox/linux/outside/backend.hpp"

namespace cordon {

/// Confines a command with Landlock, seccomp and the broker alone.
class LandlockBackend : public LinuxBackend {
 public:
  /// `reason` completes "because ...".
  explicit LandlockBackend(std::string reason) : reason_(std::move(reason)) {}

  Description describe() const override { return {.name = "landlock", .reason = reason_}; }
  KernelFeatures probe(const Policy& /*policy*/) const override { return probe_kernel_without_namespaces(); }
  void require_features(const Policy& policy, const KernelFeatures& features) const override;
  std::unique_ptr<FileView> make_view(FileView::Inputs inputs) const override;

 private:
  std::string reason_;
};

}  // namespace cordon
