// The settings and callbacks that connect the sandbox, the session and the reporter.

#include "gateway/launch/supervisor.hpp"
#include "gateway/rights/tool_rights.hpp"
#include "profiles/clients.hpp"
#include "profiles/ways_out.hpp"

namespace cordon {

/// Agents run their shell strings with pipes too, and those are no servers.
bool Supervisor::may_be_server() {
  if (relay_ && relay_->is_mcp()) return true;
  return (!relay_ || relay_->session() != nullptr) &&
         (first_mode_ == Mode::mcp ||
          (first_mode_ == Mode::undecided && options_.policy.choice.shell_string.empty()));
}

void Supervisor::set_up_grants() {
  reloader_.emplace(loop_, log_, options_.policy.choice, *config_,
                    std::bind_front(&Supervisor::on_config_changed, this));
  watcher_.emplace(loop_, [this] { on_files_changed(); });
  questions_.emplace(*config_, log_, *audit_,
                     UserQuestions::Hooks{.ask = std::bind_front(&Supervisor::ask_user, this),
                                          .reload = [this] { return reloader_->check(); }});
  hosts_.emplace(*config_, *audit_, *questions_, [this](HostLists hosts, bool close_refused) {
    if (sandbox() != nullptr) sandbox()->set_hosts(std::move(hosts), close_refused);
  });
  requests_.emplace(*questions_);
  files_.emplace(loop_, *questions_,
                 FileGrants::Hooks{.apply = [this] { apply_file_rules(Urgency::soon); },
                                   .running_calls = [this] { return session()->running_calls(); }});
}

Reporter::Client Supervisor::client_channel() {
  if (first_mode_ == Mode::inherit) return {};
  return {.attribute = [this](mcp::Record& record) -> std::uint64_t {
            mcp::Session* session = relay_->session();
            if (session == nullptr) return 0;
            session->attribute(record);
            return session->epoch();
          },
          .notify =
              [this](const mcp::Record& record) {
                if (relay_->session() != nullptr && !relay_->is_client_behind())
                  relay_->session()->notify(record);
              }};
}

mcp::SessionRules Supervisor::session_rules() {
  const Settings& settings = config_->settings;
  mcp::SessionRules rules;
  rules.server = config_->server;
  rules.message_limit = settings.limits.message_bytes.value_or(rules.message_limit);
  if (const auto seconds = settings.limits.call_seconds.get())
    rules.call_limit = std::chrono::seconds(*seconds);
  rules.tools = {.allow = settings.tools.allow.values(),
                 .deny = settings.tools.deny.values(),
                 .ask = settings.tools.ask.values(),
                 .approved = settings.tools.approved.values(),
                 .rights = rights_by_glob(*config_)};
  rules.asks_about_access = settings.network.ask.value_or(false) || settings.filesystem.ask.value_or(false) ||
                            !settings.network.requests.ask_read.entries.empty() ||
                            !settings.network.requests.ask_write.entries.empty();
  rules.can_save_decisions = config_->can_save_grants();
  rules.follows_roots = config_->follows_roots;
  for (const std::string_view name : of_all_clients(&Client::abridging_names))
    rules.abridging_clients.emplace_back(name);
  rules.has_startup_hosts = mcp_settings_.has_startup_hosts;
  rules.pins = pins_ ? &*pins_ : nullptr;
  return rules;
}

mcp::SessionEvents Supervisor::session_events() {
  mcp::SessionEvents events;
  events.notice = [this](const std::string& text) { log_.say(text); };
  events.collect_violations = [this] {
    if (sandbox() != nullptr) sandbox()->deliver_violations();
    reporter_->flush();
  };
  events.call_arriving = [this] {
    watcher_->poll();
    retire_if_idle();
  };
  events.call_ended = [this] {
    files_->on_call_ended();
    if (needs_new_process_) idle_check_.start({}, [this] { retire_if_idle(); });
  };
  events.rights_changed = std::bind_front(&Supervisor::on_rights_changed, this);
  events.roots_listed = [this](const std::vector<std::string>& uris) { reloader_->set_roots(uris); };
  events.call_failed = [this](std::string_view reply) { reporter_->report_clues(reply, /*is_server=*/true); };
  events.startup_ended = [this] {
    if (sandbox() != nullptr) sandbox()->deliver_violations();  // These still belong to the start-up.
    if (server_) server_->release_cache();
    hosts_->close_startup_hosts();
  };
  events.report = [this](mcp::Record record) { return reporter_->report_beside_reply(std::move(record)); };
  events.tool_call_ended = [this](const std::string& tool, mcp::Milliseconds duration,
                                  mcp::CallOutcome outcome) {
    audit_->note_call(mcp::printable_name(tool), duration, name_of(outcome));
  };
  events.tool_decided = [this](const std::string& tool, mcp::Decision decision) {
    audit_->note(AuditEvent::decision,
                 {{"tool", mcp::printable_name(tool)}, {"decision", name_of(decision)}});
    if (decision == mcp::Decision::always) questions_->try_save({{GrantKind::tool, tool}});
  };
  return events;
}

SandboxEvents Supervisor::sandbox_events() {
  SandboxEvents events;
  events.violation = [this](Violation violation) {
    if (violation.grant == Grant::host && violation.grant_target.empty() &&
        is_host_of_other_tool(*config_, violation.target)) {
      violation.rule = kToolRightsRule;
      violation.grant = Grant::none;
    } else if (violation.grant == Grant::host && hosts_->holds_back(violation.target)) {
      violation.rule =
          "allowed once the server has been started again, with its new secrets or request rules";
      violation.grant = Grant::none;
    }
    reporter_->report(violation, hosts_->is_starting_up());
  };
  events.clue = [this](const Violation& violation) { reporter_->keep_clue(violation); };
  events.notice = [this](const std::string& text) { log_.say(text); };
  events.weakening = std::bind_front(&Supervisor::announce_weakening, this);
  events.debug = [this](const std::string& text) { log_.debug(text); };
  events.connecting = [this](const Destination& to) { hosts_->note_connection(to); };
  events.before_network_refusal = [this] { watcher_->poll(); };
  events.ask_access = std::bind_front(&Supervisor::on_access_refused, this);
  events.listening = [this](std::uint16_t port) { reporter_->keep_listening_port(port); };
  if (config_->settings.network.ask.value_or(false)) {
    events.ask = [this](const Destination& to, std::function<void(bool)> on_answer) {
      if (!config_->settings.network.ask.value_or(false) || is_host_of_other_tool(*config_, to.text()) ||
          check_stays_inside({GrantKind::host, to.text()}, config_->folders))
        return on_answer(false);
      hosts_->ask(to, std::move(on_answer));
    };
  }
  events.ask_request = [this](const HttpRequest& request, const RequestRule* rule,
                              std::function<void(bool)> on_answer) {
    if (rule == nullptr && !config_->settings.network.ask.value_or(false)) return on_answer(false);
    requests_->ask(request, rule, std::move(on_answer));
  };
  if (config_->settings.network.sign_in.value_or(false))
    events.sign_in = std::bind_front(&Supervisor::show_sign_in, this);
  events.exit = [this](int wait_status) { on_exit(ExitStatus::from_wait_status(wait_status)); };
  return events;
}

void Supervisor::announce_weakening(const std::string& text) {
  log_.say(text);
  if (relay_) {
    relay_->announce_weakening(text, timestamp());
  } else if (sandbox() == nullptr) {
    early_weakenings_.push_back(text);
  }
}

void Supervisor::show_sign_in(const std::string& url) {
  const std::string text = "The server " + mcp::printable_name(config_->server) +
                           " asks you to sign in. If you expect that, open its address in your browser:";
  log_.say(text);
  log_.forward(url + "\n", /*may_drop=*/false);  // On a line of its own, and never shortened.
  if (session() != nullptr) session()->show_sign_in(text, url);
}

void Supervisor::ask_user(mcp::Question question, std::function<void(mcp::Decision)> on_answer) {
  if (!relay_ || !relay_->is_mcp()) return on_answer(mcp::Decision::deny);
  relay_->session()->ask(std::move(question), std::move(on_answer));
}

}  // namespace cordon
