// How the sandbox, the session and the reporter reach each other.

#include "base/printable.hpp"
#include "gateway/launch/supervisor.hpp"

namespace cordon {

Reporter::Client Supervisor::client_channel() {
  if (mode_ == Mode::inherit) return {};
  return {[this](mcp::Record& record) -> std::uint64_t {
            mcp::Session* session = relay_->session();
            if (session == nullptr) return 0;
            session->attribute(record);
            return session->epoch();
          },
          [this](const mcp::Record& record) {
            if (relay_->session() != nullptr && !relay_->is_client_behind())
              relay_->session()->notify(record);
          }};
}

mcp::SessionHost Supervisor::session_host() {
  mcp::SessionHost host;
  host.notice = [this](const std::string& text) { log_.say(text); };
  host.collect_violations = [this] {
    if (sandbox_) sandbox_->deliver_violations();
    reporter_->flush();
  };
  host.first_server_message = [this] {
    if (sandbox_) sandbox_->deliver_violations();  // These still belong to the start-up.
    cache_claim_.reset();
    hosts_->close_startup_hosts();
  };
  host.report = [this](mcp::Record record) { return reporter_->report_beside_reply(std::move(record)); };
  host.tool_call_ended = [this](const std::string& tool, mcp::Milliseconds duration,
                                std::string_view outcome) {
    audit_->note(AuditEvent::call,
                 {{"tool", printable(tool, 128)}, {"milliseconds", duration.count()}, {"outcome", outcome}});
  };
  host.tool_decided = [this](const std::string& tool, mcp::Decision decision) {
    audit_->note(AuditEvent::decision, {{"tool", printable(tool, 128)}, {"decision", name_of(decision)}});
  };
  return host;
}

SandboxEvents Supervisor::sandbox_events() {
  SandboxEvents events;
  events.violation = [this](const Violation& violation) {
    reporter_->report(violation, hosts_->is_starting_up());
  };
  events.notice = [this](const std::string& text) { log_.say(text); };
  events.debug = [this](const std::string& text) { log_.debug(text); };
  events.connecting = [this](const Destination& to) { hosts_->note_connection(to); };
  events.before_network_refusal = [this] { hosts_->reload(); };
  if (config_->settings.network.ask.value_or(false)) events.ask = std::bind_front(&HostGrants::ask, &*hosts_);
  events.exit = [this](int status) { on_exit(status); };
  return events;
}

void Supervisor::ask_user(mcp::Question question, std::function<void(mcp::Decision)> on_answer) {
  if (!relay_ || !relay_->is_mcp()) return on_answer(mcp::Decision::deny);
  relay_->session()->ask(std::move(question), std::move(on_answer));
}

}  // namespace cordon
