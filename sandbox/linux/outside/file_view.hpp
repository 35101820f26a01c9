#pragma once

#include "cordon/sandbox.hpp"
#include "sandbox/linux/control/launch.hpp"
#include "sandbox/linux/control/messages.hpp"
#include "sandbox/linux/kernel/features.hpp"
#include "sandbox/plan/survey.hpp"

namespace cordon {

/// How one back end gives the command its view of the files, and keeps that in step with the rules and the
/// host. The methods that do nothing by default are about mounts.
class FileView {
 public:
  /// All of it outlives the view.
  struct Inputs {
    Loop& loop;
    const Policy& policy;
    const Command& command;
    const KernelFeatures& features;
    /// It is replaced when the rules change. The view may add to its rules.
    Survey& survey;
    const SandboxEvents& events;
    /// Gives the broker `survey.rules` anew.
    std::function<void()> send_rules;
  };
  using Files = std::map<std::string, std::string>;

  virtual ~FileView() = default;

  /// Completes a launch. `files` are generated ones, by path, beside those in /etc.
  virtual void prepare(Files files, control::Launch& launch) = 0;
  /// The rest is called only between these two.
  virtual void start(control::Ready& ready) = 0;
  virtual void stop() = 0;

  /// For when the survey has been replaced. Returns why the new rules do not work in full, or nothing. Throws
  /// an Error if it has changed nothing.
  [[nodiscard]] virtual std::string follow_new_rules(const Survey& before, const Screening& screening) = 0;
  /// For when the survey from before has been put back after that Error.
  virtual void keep_rules() {}
  virtual void follow_host_mounts() = 0;
  /// Adds what only the broker needs to know.
  virtual void amend(control::LiveRules& rules) const = 0;

  // These give the answer to a read of a hidden path, if the command may have a copy of it.
  virtual std::optional<control::AccessAnswer> show_replacement(const std::string& path) = 0;
  virtual std::optional<control::AccessAnswer> show_screened(const std::string& path) = 0;
  /// Lets a walk along a path pass this hidden folder. Gives the answer to the look-up.
  virtual control::AccessAnswer make_passable(const std::string& folder) = 0;

  /// See the methods of `MountKeeper`.
  virtual void reconcile(const std::string& /*path*/) {}
  virtual void renew(const std::vector<std::string>& /*paths*/) {}
};

}  // namespace cordon
