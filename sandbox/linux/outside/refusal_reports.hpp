#pragma once

#include <functional>

#include "sandbox/linux/control/messages.hpp"
#include "sandbox/linux/namespaces/mount_keeper.hpp"

namespace cordon {

/// Turns what the broker says of refused files and sockets into events. The broker cannot see the host's
/// files, so only here is a hidden one told from one that is missing.
class RefusalReports {
 public:
  /// `rules_version` rises with each change of `survey.rules`.
  RefusalReports(const Survey& survey, const std::uint64_t& rules_version, MountKeeper& keeper,
                 const ScreenedFiles& screened, const SandboxEvents& events)
      : survey_(survey),
        rules_version_(rules_version),
        keeper_(keeper),
        screened_(screened),
        events_(events) {}

  void handle(const control::Probed& probed) const;
  void handle(control::AccessRefused refused);

 private:
  /// `nullopt` if the host would have answered the probe in the same way.
  std::optional<Violation> clue_from(Violation probe) const;
  /// The answer to a read of a hidden path that is no refusal.
  std::optional<int> answer_without_refusal(const Violation& read);
  void conclude(const control::AccessRefused& refused);

  const Survey& survey_;
  const std::uint64_t& rules_version_;
  MountKeeper& keeper_;
  const ScreenedFiles& screened_;
  const SandboxEvents& events_;
  /// The embedding program may answer after this object is gone.
  std::shared_ptr<char> lifetime_ = std::make_shared<char>();
};

}  // namespace cordon
