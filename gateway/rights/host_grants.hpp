#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gateway/report/audit_log.hpp"
#include "gateway/rights/user_questions.hpp"
#include "profiles/config.hpp"

namespace cordon {

/// A running server's host lists, from every scope: its profiles or `--control-fd`, its start-up, the tools
/// that are being called, and the user's answers.
class HostGrants {
 public:
  using Apply = std::function<void(HostLists, bool close_refused)>;

  HostGrants(const Config& config, AuditLog& audit, UserQuestions& questions, Apply apply);

  /// The lists for a server that is about to start.
  HostLists begin_run();
  void revoke_approvals();
  void close_startup_hosts();
  bool is_starting_up() const { return starting_up_; }

  /// For `--control-fd`. Throws an Error, and changes nothing, if an entry has a variable in it.
  void replace_lists(const Settings& settings);
  /// Applies the difference, so that it does not undo `replace_lists`.
  void follow_profiles(const Settings::Network& before);
  /// Until the next `begin_run`, no host of the profiles is in force that was not in `before`.
  void hold_additions(const Settings& before);
  bool holds_additions() const { return held_to_.has_value(); }
  /// Whether only that keeps the server from `target`, which is host:port.
  bool holds_back(const std::string& target) const;
  void set_tools_hosts(const std::vector<HostPattern>& hosts);

  void ask(const Destination& to, std::function<void(bool allow)> on_answer);
  void note_connection(const Destination& to);

 private:
  struct HostRules {
    std::vector<HostPattern> allowed;
    std::vector<HostPattern> denied;
    std::vector<HostPattern> startup;

    static HostRules from(const Settings::Network& network);
  };

  HostLists lists() const;

  const Config& config_;
  AuditLog& audit_;
  UserQuestions& questions_;
  Apply apply_;
  HostRules rules_;
  std::vector<HostPattern> tools_hosts_;
  /// What the user has allowed until the server exits.
  std::vector<HostPattern> approved_;
  std::optional<std::set<std::string>> held_to_;
  bool starting_up_ = true;
  /// The destinations that the audit log already has.
  std::set<std::string> noted_;
};

}  // namespace cordon
