#pragma once

#include <functional>
#include <set>
#include <string>

#include "gateway/rights/user_questions.hpp"

namespace cordon {

/// The user's answers about the HTTP requests of one start of a server.
class RequestApprovals {
 public:
  explicit RequestApprovals(UserQuestions& questions) : questions_(questions) {}

  /// As `SandboxEvents::ask_request`.
  void ask(const HttpRequest& request, const RequestRule* rule, std::function<void(bool)> on_answer);
  void forget() { approved_.clear(); }

 private:
  UserQuestions& questions_;
  /// A rule's label, and the request without its query unless the yes covers the whole rule.
  std::set<std::string> approved_;
};

}  // namespace cordon
