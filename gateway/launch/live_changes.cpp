// How a change of the profiles, of the client's roots or of the calls in flight reaches the running server.

#include <algorithm>
#include <csignal>

#include "base/text.hpp"
#include "gateway/launch/supervisor.hpp"
#include "gateway/rights/tool_rights.hpp"
#include "profiles/keys.hpp"
#include "profiles/ways_out.hpp"

namespace cordon {
namespace {

using namespace std::chrono_literals;
using Needs = KeyTraits::Needs;

/// For a server that is being replaced: from the end of its input to SIGTERM, and from there to SIGKILL. A
/// call may be waiting.
constexpr auto kRetireGrace = 500ms;
constexpr auto kRetireTermGrace = 2s;
/// How long the calls in flight may keep a server from losing a right.
constexpr auto kRevocationGrace = 5s;

}  // namespace

Policy Supervisor::policy_in_force() {
  Policy policy = config_->policy;
  files_->add_to(policy);
  masking_.add_to(policy);
  FilesystemPolicy& files = policy.filesystem;
  files.suspended = grants_not_in_force(files.suspended, rights_);
  files.expects_new_grants = !config_->profile_versions.empty() || config_->follows_roots ||
                             config_->settings.filesystem.ask.value_or(false);
  files.observes_probes = may_be_server();
  files.asks_at_stat = session() != nullptr && config_->settings.filesystem.ask.value_or(false);
  return policy;
}

void Supervisor::watch_files() {
  std::vector<std::string> paths = reloader_->files();
  if (pins_) paths.push_back(pins_->path());
  watcher_->watch(std::move(paths));
}

void Supervisor::on_files_changed() {
  if (state_ == State::flushing_output || state_ == State::flushing_stderr) return;
  reloader_->check();
  if (pins_) pins_->follow_file();
}

void Supervisor::on_config_changed(const Config& before) {
  const Config& config = *config_;
  has_config_changed_ = true;
  watch_files();
  const auto say = [this](const std::string& text) { log_.say(text); };
  for_each_new(before.notices, config.notices, say);
  for_each_new(warnings_about_grants(before), warnings_about_grants(config), say);
  for_each_new(before.weakenings, config.weakenings, std::bind_front(&Supervisor::announce_weakening, this));
  reporter_->follow_config();

  std::map<Needs, std::vector<std::string>> changed;
  for (const Key* key : changed_keys(before.settings, config.settings))
    changed[key->needs].emplace_back(key->name);
  if (const auto keys = changed.extract(Needs::new_inspector)) {
    hosts_->hold_additions(before.settings);
    std::ranges::copy(keys.mapped(), std::back_inserter(changed[Needs::new_process]));
  }
  if (before.withheld != config.withheld) changed[Needs::new_process].emplace_back("the server's variables");

  // The profile does not show that an answer has been revoked, so each edit that may mean that ends them all.
  const bool only_adds = only_adds_grants(before.settings, config.settings);
  const Urgency urgency = only_adds ? Urgency::when_idle : Urgency::soon;
  if (!only_adds && before.roots == config.roots) {
    hosts_->revoke_approvals();
    requests_->forget();
    if (files_->forget_approvals()) changed.try_emplace(Needs::new_file_rules);
  }
  hosts_->follow_profiles(before.settings.network);
  hosts_->set_tools_hosts(hosts_in_force(config, rights_));
  if (state_ != State::awaiting_restart && sandbox() != nullptr) {
    sandbox()->set_published_ports(config.policy.network.publish_ports);
    sandbox()->set_secret_hosts(masking_.follow_hosts(config, !hosts_->holds_additions()));
  }
  if (changed.contains(Needs::new_file_rules)) apply_file_rules(urgency);

  const McpSettings old_settings = std::exchange(mcp_settings_, McpSettings::from(config.settings));
  if (relay_) relay_->change_rules(session_rules());
  if (!may_be_server() && !mcp_settings_.rules.empty() && mcp_settings_.rules != old_settings.rules)
    log_.say(mcp_settings_.plain_mode_notice());

  if (changed.contains(Needs::new_process))
    need_new_process(join(changed[Needs::new_process], ", ") + " changed", urgency);
  if (changed.contains(Needs::new_launch))
    log_.say("the change of " + join(changed[Needs::new_launch], ", ") +
             " applies when the client next starts the server");
}

void Supervisor::on_rights_changed(const mcp::Rights& rights) {
  rights_ = rights;
  hosts_->set_tools_hosts(hosts_in_force(*config_, rights_));
  try {
    if (sandbox() != nullptr) sandbox()->suspend_grants(grants_not_in_force(suspendable_, rights_));
  } catch (const Error& error) {
    need_new_process(error.what(), Urgency::soon);
  }
}

void Supervisor::apply_file_rules(Urgency urgency) {
  const Policy policy = policy_in_force();
  ++file_rule_changes_;
  try {
    make_own_folders(policy.filesystem);
    if (sandbox() != nullptr) sandbox()->set_file_rules(policy.filesystem, policy.sockets);
    suspendable_ = config_->policy.filesystem.suspended;
  } catch (const Error& error) {
    // The sandbox may have the old rules or the new ones.
    const SuspendedGrants& added = config_->policy.filesystem.suspended;
    suspendable_.read.insert(suspendable_.read.end(), added.read.begin(), added.read.end());
    suspendable_.write.insert(suspendable_.write.end(), added.write.begin(), added.write.end());
    need_new_process(error.what(), urgency);
  }
}

void Supervisor::on_access_refused(const Violation& violation, std::function<void()> resume) {
  const std::uint64_t changes = file_rule_changes_;
  watcher_->poll();  // The user may have granted it just now.
  if (changes != file_rule_changes_ || !config_->settings.filesystem.ask.value_or(false) || !relay_ ||
      !relay_->is_mcp())
    return resume();
  const ProfileGrants grants = reporter_->grants_to_ask_for(violation, hosts_->is_starting_up());
  grants.empty() ? resume() : files_->ask(violation, grants, std::move(resume));
}

void Supervisor::need_new_process(const std::string& reason, Urgency urgency) {
  if (state_ == State::awaiting_restart) return;
  needs_new_process_ = true;
  if (!may_be_server())
    return log_.say("the change applies in full only when the command is started again, because " + reason);
  log_.say(std::string("the server will be restarted when no call is in flight") +
           (urgency == Urgency::soon ? ", or in 5 seconds" : "") + ", because " + reason);
  idle_check_.start({}, [this] { retire_if_idle(); });
  if (urgency == Urgency::soon && !retire_deadline_.is_running())
    retire_deadline_.start(kRevocationGrace, [this] { retire(); });
}

void Supervisor::retire_if_idle() {
  if (needs_new_process_ && session() != nullptr && session()->is_server_idle()) retire();
}

void Supervisor::retire() {
  if (state_ != State::running || !relay_ || !relay_->is_mcp() || relay_->is_client_done()) return;
  state_ = State::retiring;
  relay_->retire_server();
  timer_.start(kRetireGrace, [this] {
    sandbox()->signal_all(SIGTERM);
    timer_.start(kRetireTermGrace, [this] { sandbox()->signal_all(SIGKILL); });
  });
}

}  // namespace cordon
