#include "gateway/launch/supervisor.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "base/atomic_file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "gateway/launch/process_state.hpp"
#include "profiles/imported_data.hpp"
#include "profiles/launchers/project_dependencies.hpp"
#include "profiles/ways_out.hpp"

namespace cordon {
namespace {

using namespace std::chrono_literals;

/// While winding down: the wait for each reply that is still due, and then for the server to exit.
constexpr auto kReplyGrace = 10s;
constexpr auto kExitGrace = 2s;
/// From SIGTERM to SIGKILL.
constexpr auto kTermGrace = 2s;
/// How long a client has to make its first request, whose error tells it why there is no server.
constexpr auto kLongLinger = 30s;
constexpr auto kLinger = 3s;
constexpr auto kShortLinger = 300ms;
constexpr auto kStderrFlushTime = 1s;

bool is_stop_signal(int signal) {
  return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT;
}

}  // namespace

Supervisor::Supervisor(const RunOptions& options, const std::optional<Error>& failure)
    : options_(options),
      log_(loop_),
      keep_terminal_(isatty(STDIN_FILENO) != 0 || isatty(STDOUT_FILENO) != 0),
      signals_(open_signals()),
      signal_watch_(loop_, signals_.get(), Watch::For::reading, [this] { on_signal(); }),
      timer_(loop_),
      idle_check_(loop_),
      retire_deadline_(loop_) {
  if (options.debug || !value_of(current_environment(), "SRT_DEBUG").empty()) log_.enable_debug();
  signal_watch_.set_active(true);
  try {
    if (failure) throw Error(*failure);
    launch();
  } catch (const Error& error) {
    fail_to_launch(error);
  }
}

int Supervisor::run() {
  loop_.run();
  return exit_code_;
}

void Supervisor::launch() {
  const PolicyOptions& command = options_.policy;
  Config& config = config_.emplace(configure(command.choice, command.words, current_environment()));
  require_no_container(config.invocation);
  restarts_ = RestartBudget(config.settings.restart.max.value_or(0));
  server_.emplace(config);
  log_.debug("the server's name is " + config.server);
  for (const std::string& notice : config.notices) log_.say(notice);
  if (!config.withheld.empty())
    log_.say("withheld " + join(config.withheld, ", ") + "; pass a variable with --env NAME");
  mcp_settings_ = McpSettings::from(config.settings);
  choose_mode();
  AuditLog& audit = audit_.emplace(loop_, config.folders.state, config.server,
                                   [this](const std::string& text) { log_.say(text); });
  reporter_.emplace(loop_, log_, audit, config, join(command.arguments, " "), command.words.front(),
                    client_channel());
  set_up_grants();
  const bool may_be_mcp = first_mode_ == Mode::mcp || first_mode_ == Mode::undecided;
  if (may_be_mcp && config.settings.tools.pin.get() != PinMode::off)
    pins_.emplace(config, log_, *reporter_, [this] {
      if (session() != nullptr) session()->tools_changed();
    });
  open_relay(session_rules(), session_events());
  for (const std::string& weakening : config.weakenings) announce_weakening(weakening);
  if (first_mode_ == Mode::inherit || first_mode_ == Mode::bytes) announce_plain_mode();
  if (relay_ && keep_terminal_ && !relay_->is_mcp() && mcp_settings_.need() == McpNeed::required) {
    log_.say("the command gets pipes in place of the terminal, so that no MCP message can bypass " +
             join(mcp_settings_.rules, ", "));
  }
  if (may_be_server()) {
    for (const std::string& warning : warnings_about_grants(config)) log_.say(warning);
  }
  start_server();
  watch_files();
  if (!options_.control_fd) return;
  control_.emplace(loop_, log_, *options_.control_fd, [this](const Settings& settings) {
    reloader_->check();  // What the profiles hold by now is replaced too.
    hosts_->replace_lists(settings);
  });
}

void Supervisor::choose_mode() {
  first_mode_ =
      first_mode({.force_mcp = options_.mcp, .force_raw = options_.raw, .need = mcp_settings_.need()});
}

void Supervisor::open_relay(mcp::SessionRules rules, mcp::SessionEvents events) {
  if (first_mode_ == Mode::inherit || relay_) return;
  relay_.emplace(loop_, log_, first_mode_, mcp_settings_.need(), std::move(rules), std::move(events),
                 RelayEvents{.winding_down = [this] { wind_down(); },
                             .finished = [this] { flush_stderr(); },
                             .mode_changed = [this](Mode mode) { on_mode_changed(mode); },
                             .unchecked_message = [this] { on_unchecked_message(); }});
  for (const std::string& text : std::exchange(early_weakenings_, {}))
    relay_->announce_weakening(text, timestamp());
}

void Supervisor::start_server() {
  const std::string& program = options_.policy.words.front();
  Command command{.arguments = options_.policy.arguments,
                  .environment = config_->environment,
                  .keep_terminal = keep_terminal_,
                  .also_runs = {program}};
  if (const std::string& launcher = config_->invocation.launcher_program; !launcher.empty())
    command.also_runs.push_back(launcher);
  std::array<Fd, 3> pipes;
  if (relay_) {
    pipes = relay_->connect_server();
    command.stdio = {pipes[0].get(), pipes[1].get(), pipes[2].get()};
  }
  make_own_folders(config_->policy.filesystem);
  for (const std::string& notice : import_data(*config_)) log_.say(notice);
  const HostLists hosts = hosts_->begin_run();
  requests_->forget();
  needs_new_process_ = false;
  retire_deadline_.cancel();
  suspendable_ = config_->policy.filesystem.suspended;
  if (pins_) pins_->begin_run();
  masking_ = Masking::read(*config_, masking_);
  try {
    start_sandbox(command, hosts);
  } catch (const InspectorUnavailable& error) {
    const std::optional<Masking> without = Masking::left_out(*config_);
    if (!without) throw;
    masking_ = *without;
    announce_weakening(std::string("the server gets its real tokens, because ") + error.what());
    start_sandbox(command, hosts);
  }
  // The arguments are left out, because they may hold secrets.
  audit_->note(AuditEvent::launch, {{"program", name_of(program)},
                                    {"package", json::unless_empty(config_->invocation.package)},
                                    {"restarts", restarts_.used()}});
}

void Supervisor::start_sandbox(Command command, const HostLists& hosts) {
  for (const std::string& notice : masking_.notices) log_.say(notice);
  for (const std::string& weakening : masking_.weakenings) announce_weakening(weakening);
  for (const auto& [name, value] : masking_.variables) command.environment[name] = value;
  Policy policy = policy_in_force();
  policy.network.hosts = hosts;
  server_->start(loop_, policy, command, sandbox_events());
}

void Supervisor::fail_to_launch(const Error& error) {
  log_.fail(error.what());
  mcp_settings_ = {};
  if (!relay_) choose_mode();
  open_relay({}, {});
  const auto linger = options_.mcp ? kLongLinger : keep_terminal_ ? 0s : kLinger;
  flush_output(error.status(), std::string("The server was not started: ") + error.what(), linger);
}

void Supervisor::on_mode_changed(Mode mode) {
  if (mode != Mode::mcp) return announce_plain_mode();
  if (has_announced_plain_mode_) log_.say("an MCP session has begun after all, so every setting applies");
}

void Supervisor::announce_plain_mode() {
  const std::string notice = mcp_settings_.plain_mode_notice();
  if (!notice.empty() && !std::exchange(has_announced_plain_mode_, true)) log_.say(notice);
}

void Supervisor::on_unchecked_message() {
  if (state_ != State::running) return;
  log_.say("stopping the command: its input has an MCP message that would bypass " +
           join(mcp_settings_.rules, ", ") +
           (options_.raw ? "; remove --raw" : "; send each message as one line of JSON-RPC 2.0 in UTF-8"));
  has_met_unchecked_message_ = true;
  state_ = State::terminating;
  sandbox()->signal_all(SIGKILL);
}

void Supervisor::on_signal() {
  signalfd_siginfo info{};
  if (read(signals_.get(), &info, sizeof info) != sizeof info) return;
  const int signal = static_cast<int>(info.ssi_signo);
  switch (state_) {
    case State::retiring:
      if (is_stop_signal(signal)) state_ = State::terminating;
      [[fallthrough]];
    case State::running:
    case State::winding_down:
    case State::terminating:
      if (is_stop_signal(signal)) restarts_.revoke();
      forward_signal(signal, /*is_from_terminal=*/info.ssi_code == SI_KERNEL && signal != SIGALRM);
      break;
    case State::awaiting_restart:
      if (!is_stop_signal(signal)) break;
      timer_.cancel();
      flush_output(ExitStatus::code_for_signal(signal),
                   "Cordon was stopped while the server was being restarted.", 0ms);
      break;
    case State::flushing_output:
    case State::flushing_stderr:
      if (signal != SIGWINCH) loop_.stop();  // Stop waiting for a slow reader.
      break;
  }
}

void Supervisor::forward_signal(int signal, bool is_from_terminal) {
  // A terminal signals its whole foreground group, except that a hang-up goes to the session leader alone.
  if (!is_from_terminal || (signal == SIGHUP && getsid(0) == getpid())) {
    sandbox()->signal_command(signal);
  } else if (!keep_terminal_) {
    sandbox()->signal_all(signal);  // With the terminal kept, the command has had the signal already.
  }
}

void Supervisor::wind_down() {
  // Calls count only while the client can read their replies. Each one that ends renews the grace period.
  const size_t calls = relay_->is_client_gone() ? 0 : relay_->session()->calls_in_flight();
  const std::uint64_t epoch = relay_->is_client_gone() ? 0 : relay_->session()->epoch();
  const bool has_progressed = state_ == State::winding_down && epoch != epoch_at_grace_;
  if (state_ != State::running && !has_progressed) return;
  state_ = State::winding_down;
  epoch_at_grace_ = epoch;
  timer_.start(calls > 0 ? kReplyGrace : kExitGrace, [this] { terminate(); });
}

void Supervisor::terminate() {
  if (relay_->is_client_behind()) {
    timer_.start(kReplyGrace, [this] { terminate(); });  // The server is blocked until the client reads.
    return;
  }
  log_.debug("the server is still running; sending SIGTERM");
  state_ = State::terminating;
  sandbox()->signal_all(SIGTERM);
  timer_.start(kTermGrace, [this] { sandbox()->signal_all(SIGKILL); });
}

void Supervisor::on_exit(const ExitStatus& exit) {
  log_.debug("the command " + exit.description);
  audit_->note(AuditEvent::exit, {{"status", exit.code}});
  timer_.cancel();
  if (state_ == State::retiring) {
    state_ = State::awaiting_restart;
    relay_->server_crashed({});
    return timer_.start(0ms, [this] { restart(); });
  }
  if (exit.failed_by_itself) {
    const std::string arguments = "'" + join(options_.policy.arguments, "' '") + "'";
    reporter_->report_clues((relay_ ? relay_->stderr_tail() : "") + "\n" + arguments,
                            relay_ && may_be_server());
  }
  reporter_->close_window();
  if (has_met_unchecked_message_) return flush_output(kStatusOwnFailure, "The server was stopped.", 0ms);
  if (exit.code == 0 && relay_ && !relay_->is_mcp()) announce_plain_mode();  // It may have had no input.
  if (exit.code != 0 && may_restart()) return schedule_restart(exit);
  const std::chrono::milliseconds linger = options_.mcp ? kLinger : kShortLinger;
  flush_output(exit.code, "The server " + exit.description + ".", exit.failed_by_itself ? linger : 0ms);
}

bool Supervisor::may_restart() const {
  return restarts_.has_any_left() && relay_ && relay_->is_mcp() && !relay_->is_client_done();
}

void Supervisor::schedule_restart(const ExitStatus& exit) {
  const std::chrono::milliseconds delay = restarts_.take();
  log_.say("the server " + exit.description + "; restarting it in " + std::to_string(delay.count()) + " ms");
  state_ = State::awaiting_restart;
  relay_->server_crashed("The server " + exit.description + ".");
  hosts_->revoke_approvals();
  files_->forget_approvals();
  timer_.start(delay, [this] { restart(); });
}

void Supervisor::restart() {
  state_ = State::running;
  try {
    if (std::exchange(has_config_changed_, false)) place_project_dependencies(*config_);
    server_.emplace(*config_);
    start_server();
    relay_->server_restarted();
  } catch (const Error& error) {
    fail_to_launch(error);
  }
}

void Supervisor::flush_output(int exit_code, const std::string& reason, std::chrono::milliseconds linger) {
  state_ = State::flushing_output;
  exit_code_ = exit_code;
  restarts_.revoke();
  if (!relay_) return flush_stderr();
  relay_->server_ended(reason, linger);
}

void Supervisor::flush_stderr() {
  if (std::exchange(state_, State::flushing_stderr) == State::flushing_stderr) return;
  const auto stop_if_flushed = [this] {
    if (log_.writer().queued() == 0) loop_.stop();
    // Some MCP clients never read stderr. A plain command's output is delivered however long that takes.
    if (relay_ && relay_->is_mcp()) timer_.start(kStderrFlushTime, [this] { loop_.stop(); });
  };
  log_.writer().on_progress = stop_if_flushed;
  stop_if_flushed();
}

}  // namespace cordon
