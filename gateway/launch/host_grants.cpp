#include "gateway/launch/host_grants.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "profiles/grants.hpp"
#include "profiles/profile.hpp"

namespace cordon {
namespace {

constexpr double kQuestionBurst = 10;
constexpr double kQuestionsPerSecond = 0.1;
constexpr size_t kMaxNoted = 1024;

void add_unseen(const Settings::List& hosts, std::set<std::string>& seen,
                std::vector<HostPattern>& patterns) {
  for (const auto& host : hosts.entries) {
    // Variables are expanded only at the launch.
    if (!contains(host.value, "${") && seen.insert(host.value).second)
      patterns.push_back(HostPattern::parse(host.value));
  }
}

}  // namespace

HostGrants::HostRules HostGrants::HostRules::from(const Settings::Network& network) {
  return {.allowed = host_patterns(network.allowed_domains),
          .denied = host_patterns(network.denied_domains),
          .startup = host_patterns(network.startup_domains)};
}

HostGrants::HostGrants(const Config& config, Log& log, AuditLog& audit, Apply apply, AskUser ask_user)
    : config_(config),
      log_(log),
      audit_(audit),
      apply_(std::move(apply)),
      ask_user_(std::move(ask_user)),
      rules_(HostRules::from(config.settings.network)),
      questions_(kQuestionBurst, kQuestionsPerSecond) {
  for (const auto& host : config.settings.network.allowed_domains.entries) seen_allowed_.insert(host.value);
  for (const auto& host : config.settings.network.denied_domains.entries) seen_denied_.insert(host.value);
}

HostLists HostGrants::lists() const {
  HostLists hosts{.allowed = rules_.allowed, .denied = rules_.denied};
  if (starting_up_) hosts.allowed.insert(hosts.allowed.end(), rules_.startup.begin(), rules_.startup.end());
  hosts.allowed.insert(hosts.allowed.end(), approved_.begin(), approved_.end());
  return hosts;
}

HostLists HostGrants::begin_run() {
  starting_up_ = true;
  approved_.clear();
  return lists();
}

void HostGrants::close_startup_hosts() {
  starting_up_ = false;
  if (!rules_.startup.empty()) apply_(lists(), true);
}

void HostGrants::replace_lists(const Settings& settings) {
  HostRules replacement = HostRules::from(settings.network);
  read_users_file();  // What the file holds by now is replaced too.
  rules_ = std::move(replacement);
  apply_(lists(), false);
}

void HostGrants::reload() {
  if (read_users_file()) apply_(lists(), false);
}

bool HostGrants::read_users_file() {
  const std::string path = config_.users_file();
  const FileVersion version = version_of(path);
  if (std::exchange(users_file_version_, version) == version || !version.is_file) return false;
  try {
    const Settings saved = load_profile(path);
    add_unseen(saved.network.allowed_domains, seen_allowed_, rules_.allowed);
    add_unseen(saved.network.denied_domains, seen_denied_, rules_.denied);
    return true;
  } catch (const Error& error) {
    log_.say(std::string(error.what()) + "; the rules stay as they were");
    return false;
  }
}

void HostGrants::ask(const Destination& to, std::function<void(bool)> on_answer) {
  const std::string destination = to.text();
  if (const auto open = waiting_.find(destination); open != waiting_.end())
    return open->second.push_back(std::move(on_answer));
  if (!questions_.take()) return on_answer(false);
  waiting_[destination].push_back(std::move(on_answer));
  const bool can_be_saved = config_.settings_file.empty() || version_of(config_.users_file()).is_file;
  ask_user_({"Allow the server " + config_.server + " to connect to " + destination + "?", can_be_saved},
            [this, destination](mcp::Decision decision) { on_decision(destination, decision); });
}

void HostGrants::on_decision(const std::string& destination, mcp::Decision decision) {
  audit_.note(AuditEvent::decision, {{"host", destination}, {"decision", name_of(decision)}});
  if (decision == mcp::Decision::run || decision == mcp::Decision::always) {
    approved_.push_back(HostPattern::parse(destination));
    apply_(lists(), false);
  }
  try {
    if (decision == mcp::Decision::always)
      save_grants(config_.users_file(), {{GrantKind::host, destination}}, config_.settings_file.empty());
  } catch (const Error& error) {
    log_.say(destination + " is allowed for this run only: " + error.what());
  }
  const auto held = waiting_.extract(destination);
  for (const auto& on_answer : held.mapped()) on_answer(decision != mcp::Decision::deny);
}

void HostGrants::note_connection(const Destination& to) {
  if (noted_.size() == kMaxNoted) noted_.clear();
  if (noted_.insert(to.text()).second) audit_.note(AuditEvent::connection, {{"host", to.text()}});
}

}  // namespace cordon
