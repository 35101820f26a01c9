#pragma once

#include <functional>
#include <map>
#include <set>

#include "base/file_version.hpp"
#include "gateway/io/log.hpp"
#include "gateway/report/audit_log.hpp"
#include "gateway/report/rate_limit.hpp"
#include "mcp/session/elicitation.hpp"
#include "profiles/config.hpp"

namespace cordon {

/// All that changes a server's host lists while it runs: the end of its start-up, `--control-fd`,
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
  void replace_lists(const Profile& settings);
  /// Takes up what has been added to the user's profile.
  void reload();
  void ask(const Destination& to, std::function<void(bool allow)> on_answer);
  void note_connection(const Destination& to);

 private:
  HostLists lists() const;
  void on_decision(const std::string& destination, mcp::Decision decision);

  const Config& config_;
  Log& log_;
  AuditLog& audit_;
  Apply apply_;
  AskUser ask_user_;
  Profile settings_;
  Profile until_exit_;
  bool starting_up_ = true;

  std::string users_file_;
  FileVersion version_{};
  /// The file's entries that are no news.
  std::set<std::string> seen_;

  std::map<std::string, std::vector<std::function<void(bool)>>> waiting_;
  RateLimit questions_;
  std::set<std::string> noted_;
};

}  // namespace cordon
