#include "gateway/rights/user_questions.hpp"

#include "base/error.hpp"

namespace cordon {
namespace {

constexpr double kQuestionBurst = 10;
constexpr double kQuestionsPerSecond = 0.1;

}  // namespace

UserQuestions::UserQuestions(const Config& config, Log& log, AuditLog& audit, Hooks hooks)
    : config_(config),
      log_(log),
      audit_(audit),
      hooks_(std::move(hooks)),
      rate_(kQuestionBurst, kQuestionsPerSecond) {}

void UserQuestions::ask(const std::string& wish, const ProfileGrants& grants, OnAnswer on_answer,
                        std::function<bool()> is_unchanged) {
  if (const auto open = waiting_.find(wish); open != waiting_.end())
    return open->second.push_back(std::move(on_answer));
  if (!rate_.take()) return on_answer(mcp::Decision::deny);
  waiting_[wish].push_back(std::move(on_answer));
  hooks_.ask({"Allow the server " + config_.server + " to " + wish + "?", config_.can_save_grants()},
             [this, wish, grants, is_unchanged = std::move(is_unchanged)](mcp::Decision decision) {
               on_decision(wish, grants, is_unchanged() ? decision : mcp::Decision::deny);
             });
}

void UserQuestions::ask_once(const std::string& wish, const std::string& request, OnAnswer on_answer) {
  if (!rate_.take()) return on_answer(mcp::Decision::deny);
  hooks_.ask({"Allow the server " + config_.server + " to " + wish + "?", false},
             [this, request, on_answer = std::move(on_answer)](mcp::Decision decision) {
               audit_.note(AuditEvent::decision, {{"request", request}, {"decision", name_of(decision)}});
               on_answer(decision);
             });
}

void UserQuestions::on_decision(const std::string& wish, const ProfileGrants& grants,
                                mcp::Decision decision) {
  // The last is the widest, as in "--read PATH --write PATH".
  const ProfileGrant& grant = grants.back();
  audit_.note(AuditEvent::decision,
              {{grant.option().flag.substr(2), grant.value}, {"decision", name_of(decision)}});
  if (decision == mcp::Decision::always && !try_save(grants)) decision = mcp::Decision::run;
  const auto held = waiting_.extract(wish);
  for (const OnAnswer& on_answer : held.mapped()) on_answer(decision);
}

bool UserQuestions::try_save(const ProfileGrants& grants) {
  try {
    save_grants(config_.users_file(), grants, config_.settings_file.empty());
  } catch (const Error& error) {
    log_.say(grants.back().value + " is allowed for this run only: " + error.what());
    return false;
  }
  return hooks_.reload();
}

}  // namespace cordon
