#pragma once

#include "sandbox/backend.hpp"
#include "sandbox/linux/outside/file_view.hpp"

namespace cordon {

/// What the two back ends have in common, which is all but their `FileView` and what they need of the kernel.
class LinuxBackend : public Backend {
 public:
  // In running_sandbox.cpp, preview.cpp and diagnosis.cpp.
  std::unique_ptr<RunningSandbox> start(Loop& loop, const Policy& policy, const Command& command,
                                        SandboxEvents events) const override;
  std::unique_ptr<Preview> preview(const Policy& policy, const Command& command) const override;
  std::vector<Requirement> diagnose(const std::string& home) const override;

  virtual KernelFeatures probe(const Policy& policy) const = 0;
  /// Throws an Error if no sandbox with `policy` can start on such a kernel.
  virtual void require_features(const Policy& policy, const KernelFeatures& features) const = 0;
  /// Throws an Error.
  virtual std::unique_ptr<FileView> make_view(FileView::Inputs inputs) const = 0;
};

/// The first step of both a launch and a preview.
Survey survey_for(const Policy& policy, const Command& command, const KernelFeatures& features,
                  const PathSet& formerly_writable = {});

}  // namespace cordon
