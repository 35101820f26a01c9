#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "gateway/io/log.hpp"
#include "gateway/report/audit_log.hpp"
#include "gateway/report/rate_limit.hpp"
#include "mcp/session/elicitation.hpp"
#include "profiles/config.hpp"
#include "profiles/grants.hpp"

namespace cordon {

/// Asks the user for grants, at a rate that a server cannot turn into a flood, and logs and saves the
/// answers.
class UserQuestions {
 public:
  using OnAnswer = std::function<void(mcp::Decision)>;
  struct Hooks {
    std::function<void(mcp::Question, OnAnswer)> ask;
    /// Puts what has been saved in force. False if a profile is broken.
    std::function<bool()> reload;
  };

  UserQuestions(const Config& config, Log& log, AuditLog& audit, Hooks hooks);

  /// `wish` follows "Allow the server NAME to". Equal questions share one answer. `always` comes only if the
  /// grants have been saved, and is otherwise turned into `run`. A yes counts only if `is_unchanged` holds by
  /// then.
  void ask(
      const std::string& wish, const ProfileGrants& grants, OnAnswer on_answer,
      std::function<bool()> is_unchanged = [] { return true; });
  /// For what no profile can grant. Each such question gets an answer of its own. `request` is for the log.
  void ask_once(const std::string& wish, const std::string& request, OnAnswer on_answer);
  /// Says why on stderr, if it fails.
  bool try_save(const ProfileGrants& grants);

 private:
  void on_decision(const std::string& wish, const ProfileGrants& grants, mcp::Decision decision);

  const Config& config_;
  Log& log_;
  AuditLog& audit_;
  Hooks hooks_;
  /// By wish.
  std::map<std::string, std::vector<OnAnswer>> waiting_;
  RateLimit rate_;
};

}  // namespace cordon
