#include "gateway/rights/request_approvals.hpp"

#include "base/printable.hpp"
#include "sandbox/policy/request_rules.hpp"

namespace cordon {

void RequestApprovals::ask(const HttpRequest& request, const RequestRule* rule,
                           std::function<void(bool)> on_answer) {
  using Lasts = RequestRule::YesLasts;
  const Lasts lasts = rule != nullptr ? rule->yes_lasts : Lasts::as_chosen;
  const bool is_connection = request.method == kUnreadMethod;
  // Otherwise the question is only about the host, and its requests are still checked.
  const bool is_unchecked = is_connection && (rule == nullptr || rule->list != RequestRule::List::ask_read ||
                                              rule->pattern.has_path() || !rule->unless.empty());
  const std::string scope = (rule == nullptr ? "" : rule->label()) + "\n" +
                            (lasts == Lasts::session && !is_unchecked ? "" : request.text());
  if (approved_.contains(scope)) return on_answer(true);
  // The server chose the target, so it comes last, where it cannot pass for Cordon's words.
  const std::string why = rule == nullptr ? "" : ", under the rule " + printable(rule->label()) + ",";
  const std::string wish = is_connection
                               ? "connect" + why + " to " + request.to.text() +
                                     (is_unchecked ? " in a way that no request rule can check" : "")
                               : "send" + why + " the request " +
                                     printable(request.method + " " + request.to.text() + request.target);
  questions_.ask_once(
      wish, printable(request.text()),
      [this, scope, lasts, on_answer = std::move(on_answer)](mcp::Decision decision) {
        const bool allows = decision != mcp::Decision::deny;
        if (lasts == Lasts::session ? allows : lasts == Lasts::as_chosen && decision == mcp::Decision::run)
          approved_.insert(scope);
        on_answer(allows);
      });
}

}  // namespace cordon
