#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file_version.hpp"
#include "gateway/io/log.hpp"
#include "gateway/report/audit_log.hpp"
#include "gateway/report/rate_limit.hpp"
#include "mcp/session/elicitation.hpp"
#include "profiles/config.hpp"

namespace cordon {

/// Everything that changes a server's host lists while it runs: the end of its start-up, `--control-fd`,
/// `cordon allow`, and the user's answers.
class HostGrants {
 public:
  using Apply = std::function<void(HostLists, bool close_refused)>;
  using AskUser = std::function<void(mcp::Question, std::function<void(mcp::Decision)>)>;

  HostGrants(const Config& config, Log& log, AuditLog& audit, Apply apply, AskUser ask_user);

  /// The lists for a server that is about to start.
  HostLists begin_run();
  void close_startup_hosts();
  bool is_starting_up() const { return starting_up_; }
  /// Throws an Error, and changes nothing, if an entry has a variable in it.
  void replace_lists(const Settings& settings);
  /// Applies the hosts that have been added to the user's profile.
  void reload();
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
  /// Adds to `rules_` what is new in the user's file. Returns whether the file has changed and is valid.
  bool read_users_file();
  void on_decision(const std::string& destination, mcp::Decision decision);

  const Config& config_;
  Log& log_;
  AuditLog& audit_;
  Apply apply_;
  AskUser ask_user_;
  HostRules rules_;
  /// What the user has allowed until the server exits.
  std::vector<HostPattern> approved_;
  bool starting_up_ = true;

  FileVersion users_file_version_{};
  /// Entries that were in force at some time. A reload must not bring back what `--control-fd` has removed.
  std::set<std::string> seen_allowed_;
  std::set<std::string> seen_denied_;

  /// For each destination with an open question, the connections that wait for the answer.
  std::map<std::string, std::vector<std::function<void(bool)>>> waiting_;
  RateLimit questions_;
  /// The destinations that the audit log already has.
  std::set<std::string> noted_;
};

}  // namespace cordon
