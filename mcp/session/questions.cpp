// Asking the user, one question at a time. With `initialize`, a question is a request to the client. From
// 2026-07-28 it is the interim result of a call, which goes on at the server until the client's retry joins
// it.

#include <algorithm>

#include "base/printable.hpp"
#include "mcp/canonical.hpp"
#include "mcp/json_text.hpp"
#include "mcp/messages.hpp"
#include "mcp/session/session.hpp"

namespace cordon::mcp {
namespace {

constexpr std::chrono::seconds kAnswerTime{60};
constexpr std::chrono::minutes kRetryTime{10};
constexpr size_t kMaxQuestions = 64;
constexpr size_t kMaxShownArguments = 8000;
constexpr std::string_view kInputKey = "cordon/decision";

}  // namespace

void Session::ask(Question question, std::function<void(Decision)> on_answer) {
  if (questions_.size() >= kMaxQuestions) return on_answer(Decision::deny);
  questions_.push_back({std::move(question), std::move(on_answer)});
  put_next_question();
  watch_deadlines();
}

void Session::ask_about_call(Call& call, std::string_view params, const std::string& request) {
  const std::string arguments = canonical(member(params, "arguments"));
  std::string text =
      "Allow the server " + rules_.server + " to run the tool " + quote(printable_name(call.tool)) +
      "?\nArguments: " + (arguments.empty() ? "none" : printable(arguments, kMaxShownArguments));
  if (arguments.size() > kMaxShownArguments)
    text += "\n(cut short; " + std::to_string(arguments.size()) + " bytes in all)";
  const auto on_answer = [this, serial = call.serial, request](Decision decision) {
    const auto found = calls_.find(serial);
    if (found == calls_.end() || !found->second.begun) return;
    Call& waiting = found->second;
    waiting.awaits_approval = false;
    host_.tool_decided(waiting.tool, decision);
    if (decision == Decision::deny) {
      return refuse(waiting,
                    {"tool", "tools/call", printable_name(waiting.tool),
                     "tools.ask: the user did not approve, or could not be asked"},
                    "denied");
    }
    if (decision != Decision::once) tools_allowed_for_run_.insert(waiting.tool);
    waiting.server_has_it = server_is_ready_;
    send_to_server(request + "\n");
  };
  call.awaits_approval = true;
  if (questions_.size() >= kMaxQuestions) return on_answer(Decision::deny);
  questions_.push_back({{std::move(text)}, on_answer, call.serial});
}

void Session::put_next_question() {
  if (std::exchange(putting_questions_, true)) return;
  while (!questions_.empty() && questions_.front().token.empty()) {
    put(questions_.front());
    if (!questions_.front().token.empty()) break;
    // It could not be put, or an earlier answer has settled it.
    const OpenQuestion open = std::move(questions_.front());
    questions_.pop_front();
    const auto call = calls_.find(open.call);
    open.on_answer(call != calls_.end() && tools_allowed_for_run_.contains(call->second.tool)
                       ? Decision::once
                       : Decision::deny);
  }
  putting_questions_ = false;
}

void Session::put(OpenQuestion& open) {
  const auto about = calls_.find(open.call);
  if (client_has_ended_ || end_reason_ ||
      (about != calls_.end() && tools_allowed_for_run_.contains(about->second.tool)))
    return;
  if (initialized_) {
    if (!can_show_forms(member(handshake_.initialize_params(), "capabilities"))) return;
    open.token = own_id();
    tell_client(request(open.token, "elicitation/create", elicitation_params(open.question)));
  } else {
    const auto carrier = std::find_if(calls_.begin(), calls_.end(), [&](const auto& entry) {
      const Call& call = entry.second;
      return call.can_carry_question && !call.client_id.empty() &&
             (open.call == 0 ? call.server_has_it : call.serial == open.call);
    });
    if (carrier == calls_.end()) return;
    park(carrier->second, open);
  }
  open.timer = host_.after(kAnswerTime, [this, token = open.token] {
    if (is_own_id(token)) tell_client(cancellation(token, "No answer came in time."));
    settle(token, {});
    put_next_question();
    watch_deadlines();
  });
}

void Session::park(Call& call, OpenQuestion& open) {
  // A random name for state that stays here: there is nothing to forge, and it is struck off when it is used.
  open.token = call.request_state = std::string(kStatePrefix) + random_token();
  const std::string input =
      R"({"method":"elicitation/create","params":)" + elicitation_params(open.question) + "}";
  tell_client(result_reply(call.client_id, R"({"resultType":"input_required","inputRequests":{)" +
                                               quote(kInputKey) + ":" + input + R"(},"requestState":)" +
                                               quote(open.token) + "}"));
  call.client_id.clear();
  call.client_progress_token.clear();
  call.retry_timer = host_.after(kRetryTime, [this, serial = call.serial] {
    Call& abandoned = calls_.at(serial);
    cancel_at_server(abandoned, "The client did not come back.");
    forget(abandoned, "cancelled");
  });
}

void Session::join_retry(const Call& retry, std::string_view params) {
  const auto found = std::find_if(calls_.begin(), calls_.end(), [&](const auto& entry) {
    return entry.second.request_state == retry.request_state && entry.second.identity == retry.identity;
  });
  if (found == calls_.end()) {
    return tell_client(error_reply(retry.client_id, kInvalidParams,
                                   "This requestState is unknown, used up, or for another request."));
  }
  Call& call = found->second;
  call.request_state.clear();
  call.retry_timer.reset();
  call.client_id = retry.client_id;
  call.client_progress_token = retry.client_progress_token;
  call.wants_warnings = retry.wants_warnings;
  if (!call.held_reply.empty()) tell_client(conclude(call, std::move(call.held_reply), {}));
  settle(retry.request_state, member(member(params, "inputResponses"), kInputKey));
}

void Session::settle(const std::string& token, std::string_view elicit_result) {
  if (questions_.empty() || questions_.front().token != token) return;  // Too late.
  const std::string answer(elicit_result);
  const OpenQuestion open = std::move(questions_.front());
  questions_.pop_front();
  open.on_answer(read_decision(answer, open.question));
}

void Session::withdraw_questions_about(Serial call) {
  std::vector<std::function<void(Decision)>> unanswered;
  std::erase_if(questions_, [&](const OpenQuestion& open) {
    if (open.call != call) return false;
    if (is_own_id(open.token)) tell_client(cancellation(open.token, "No answer is needed any more."));
    unanswered.push_back(open.on_answer);
    return true;
  });
  for (const auto& on_answer : unanswered) on_answer(Decision::deny);
}

void Session::client_ended() {
  client_has_ended_ = true;
  if (!questions_.empty()) settle(std::string(questions_.front().token), {});
  put_next_question();
}

}  // namespace cordon::mcp
