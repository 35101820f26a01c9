#include "gateway/launch/host_grants.hpp"

#include "base/error.hpp"
#include "profiles/grants.hpp"

namespace cordon {
namespace {

constexpr const char* kAllowed = "network.allowedDomains";
constexpr double kQuestionBurst = 10;
constexpr double kQuestionsPerSecond = 0.1;
constexpr size_t kMaxNoted = 1024;

bool is_host_rule(const Setting& setting) {
  return setting.key == kAllowed || setting.key == "network.deniedDomains";
}

}  // namespace

HostGrants::HostGrants(const Config& config, Log& log, AuditLog& audit, Apply apply, AskUser ask_user)
    : config_(config),
      log_(log),
      audit_(audit),
      apply_(std::move(apply)),
      ask_user_(std::move(ask_user)),
      settings_(config.profile),
      users_file_(config.users_file()),
      questions_(kQuestionBurst, kQuestionsPerSecond) {
  for (const Setting& setting : settings_.settings) {
    if (is_host_rule(setting)) seen_.insert(setting.key + setting.value);
  }
}

HostLists HostGrants::lists() const {
  Profile all = settings_;
  all.append(until_exit_);
  return host_lists(all, starting_up_);
}

HostLists HostGrants::begin_run() {
  starting_up_ = true;
  until_exit_ = {};
  return lists();
}

void HostGrants::close_startup_hosts() {
  starting_up_ = false;
  if (settings_.text("network.startupDomains")) apply_(lists(), true);
}

void HostGrants::replace_lists(const Profile& settings) {
  host_lists(settings, true);  // Throws before anything has changed.
  reload();                    // What the file holds by now is replaced too.
  settings_ = settings;
  apply_(lists(), false);
}

void HostGrants::reload() {
  const FileVersion version = version_of(users_file_);
  if (std::exchange(version_, version) == version || !version.is_file) return;
  try {
    for (const Setting& setting : Profile::parse(read_profile_file(users_file_), users_file_).settings) {
      // Variables have their values from the launch.
      if (is_host_rule(setting) && !contains(setting.value, "${") &&
          seen_.insert(setting.key + setting.value).second)
        settings_.settings.push_back(setting);
    }
    apply_(lists(), false);
  } catch (const Error& error) {
    log_.say(std::string(error.what()) + "; the rules stay as they were");
  }
}

void HostGrants::ask(const Destination& to, std::function<void(bool)> on_answer) {
  const std::string destination = to.text();
  if (const auto open = waiting_.find(destination); open != waiting_.end())
    return open->second.push_back(std::move(on_answer));
  if (!questions_.take()) return on_answer(false);
  waiting_[destination].push_back(std::move(on_answer));
  const bool can_be_saved = config_.settings_file.empty() || version_of(users_file_).is_file;
  ask_user_({"Allow the server " + config_.server + " to connect to " + destination + "?", can_be_saved},
            [this, destination](mcp::Decision decision) { on_decision(destination, decision); });
}

void HostGrants::on_decision(const std::string& destination, mcp::Decision decision) {
  audit_.note("decision", {{"host", mcp::quote(destination)}, {"decision", mcp::quote(name_of(decision))}});
  const Profile grant{{{kAllowed, destination, "the user's answer"}}};
  if (decision == mcp::Decision::run || decision == mcp::Decision::always) {
    until_exit_.append(grant);
    apply_(lists(), false);
  }
  try {
    if (decision == mcp::Decision::always) save_grants(users_file_, grant, config_.settings_file.empty());
  } catch (const Error& error) {
    log_.say(destination + " is allowed for this run only: " + error.what());
  }
  const auto held = waiting_.extract(destination);
  for (const auto& on_answer : held.mapped()) on_answer(decision != mcp::Decision::deny);
}

void HostGrants::note_connection(const Destination& to) {
  if (noted_.size() == kMaxNoted) noted_.clear();
  if (noted_.insert(to.text()).second) audit_.note("connection", {{"host", mcp::quote(to.text())}});
}

}  // namespace cordon
