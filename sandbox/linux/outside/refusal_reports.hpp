#pragma once

#include <functional>

#include "sandbox/linux/control/messages.hpp"
#include "sandbox/linux/outside/file_view.hpp"

namespace cordon {

/// Turns what the broker says of refused files and sockets into events. Behind mounts the broker cannot see
/// the host's files, so only here is a hidden one told from one that is missing.
class RefusalReports {
 public:
  /// `rules_version` rises with each change of `survey.rules`.
  RefusalReports(const Survey& survey, const std::uint64_t& rules_version, FileView& view,
                 const SandboxEvents& events)
      : survey_(survey), rules_version_(rules_version), view_(view), events_(events) {}

  void handle(const control::Probed& probed) const;
  void handle(control::AccessRefused refused);

 private:
  /// `nullopt` if the host would have answered the probe in the same way.
  std::optional<Violation> clue_from(Violation probe) const;
  /// The answer to a read of a hidden path that is no refusal.
  std::optional<control::AccessAnswer> answer_without_refusal(const Violation& read);
  void conclude(const control::AccessRefused& refused, const control::AccessAnswer& answer = {});

  const Survey& survey_;
  const std::uint64_t& rules_version_;
  FileView& view_;
  const SandboxEvents& events_;
  /// The embedding program may answer after this object is gone.
  std::shared_ptr<char> lifetime_ = std::make_shared<char>();
};

}  // namespace cordon
