#include "gateway/launch/supervisor.hpp"

#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "base/atomic_file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "gateway/launch/session_rules.hpp"

namespace cordon {
namespace {

using namespace std::chrono_literals;

/// After the end of input: for each reply that is still due, then for the server to leave, then after
/// SIGTERM.
constexpr auto kReplyGrace = 10s;
constexpr auto kExitGrace = 2s;
constexpr auto kTermGrace = 2s;
/// How long a client has to make its first request, and so to learn why there is no server.
constexpr auto kPatienceWithMcp = 30s;
constexpr auto kPatienceAfterFailedLaunch = 3s;
constexpr auto kPatienceAfterFailedCommand = 300ms;
constexpr auto kStderrPatience = 1s;
constexpr auto kFirstBackOff = 100ms;
constexpr auto kLongestBackOff = 10s;

std::string describe_exit(int wait_status) {
  if (WIFEXITED(wait_status)) return "exited with status " + std::to_string(WEXITSTATUS(wait_status));
  const char* name = sigabbrev_np(WTERMSIG(wait_status));
  return "was killed by " + (name == nullptr ? "a signal" : "SIG" + std::string(name)) + " (status " +
         std::to_string(128 + WTERMSIG(wait_status)) + ")";
}

}  // namespace

Supervisor::Supervisor(const RunOptions& options, const std::optional<Error>& failure)
    : options_(options),
      log_(loop_),
      mode_(first_mode(options.mcp, options.raw)),
      keep_terminal_(isatty(STDIN_FILENO) != 0 || isatty(STDOUT_FILENO) != 0),
      signals_(open_signals()),
      signal_watch_(loop_, signals_.get(), Watch::For::reading, [this] { on_signal(); }),
      grace_(loop_) {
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
  return status_.value_or(kStatusOwnFailure);
}

void Supervisor::launch() {
  const PolicyOptions& command = options_.policy;
  Config& config = config_.emplace(configure(command.choice, command.words, current_environment()));
  require_no_container(config.invocation);
  cache_claim_.emplace(config);
  log_.debug("the server's name is " + config.server);
  for (const std::string& notice : config.notices) log_.say(notice);
  if (!config.withheld.empty())
    log_.say("withheld " + join(config.withheld, ", ") + "; pass a variable with --env NAME");
  AuditLog& audit = audit_.emplace(config.folders.state, config.server,
                                   [this](const std::string& text) { log_.say(text); });
  reporter_.emplace(loop_, log_, audit, config, join(command.arguments, " "), client_channel());
  hosts_.emplace(
      config, log_, audit,
      [this](HostLists hosts, bool close_refused) {
        if (sandbox_) sandbox_->set_hosts(std::move(hosts), close_refused);
      },
      std::bind_front(&Supervisor::ask_user, this));
  const bool may_be_mcp = mode_ == Mode::mcp || mode_ == Mode::undecided;
  if (may_be_mcp && config.settings.tools.pin.get() != PinMode::off) pins_.emplace(config, log_, *reporter_);
  for (const std::string& folder : config.policy.filesystem.kept_folders) make_private_folder(folder);
  try {
    make_private_folder(parent_of(config.policy.filesystem.turn_file));
  } catch (const Error& error) {
    log_.debug(error.what());  // The sandbox says what is lost.
  }
  open_relay(session_rules(config, pins_ ? &*pins_ : nullptr), session_host());
  start_server();
  if (!options_.control_fd) return;
  control_.emplace(loop_, log_, *options_.control_fd,
                   [this](const Settings& settings) { hosts_->replace_lists(settings); });
}

void Supervisor::open_relay(mcp::SessionRules rules, mcp::SessionHost host) {
  if (mode_ == Mode::inherit || relay_) return;
  relay_.emplace(loop_, log_, mode_, std::move(rules), std::move(host),
                 RelayEvents{[this] { wind_down(); }, [this] { finish(); }});
}

void Supervisor::start_server() {
  Command command{options_.policy.arguments,
                  config_->environment,
                  {0, 1, 2},
                  keep_terminal_,
                  {options_.policy.words.front()}};
  std::array<Fd, 3> pipes;
  if (relay_) {
    pipes = relay_->connect_server();
    command.stdio = {pipes[0].get(), pipes[1].get(), pipes[2].get()};
  }
  sandbox_.reset();
  file_limit_.reset();
  config_->policy.network.hosts = hosts_->begin_run();
  sandbox_.emplace(loop_, config_->policy, command, sandbox_events());
  file_limit_.emplace();
  // Arguments may hold secrets.
  audit_->note(AuditEvent::launch, {{"program", name_of(options_.policy.words.front())},
                                    {"package", json::unless_empty(config_->invocation.package)},
                                    {"restarts", restarts_}});
}

void Supervisor::fail_to_launch(const Error& error) {
  log_.fail(error.what());
  status_ = error.status();
  ending_ = Ending::terminated;
  open_relay({}, {});
  if (!relay_) return finish();
  relay_->server_ended(std::string("The server was not started: ") + error.what(),
                       options_.mcp ? kPatienceWithMcp : kPatienceAfterFailedLaunch);
}

void Supervisor::on_signal() {
  signalfd_siginfo info{};
  if (read(signals_.get(), &info, sizeof info) != sizeof info) return;
  const int signal = static_cast<int>(info.ssi_signo);
  const bool from_terminal = info.ssi_code == SI_KERNEL && signal != SIGALRM;
  told_to_stop_ =
      told_to_stop_ || signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT;
  if (status_) {
    if (signal != SIGWINCH) loop_.stop();  // Only a reader is being waited for.
  } else if (backing_off_) {
    if (!told_to_stop_) return;
    grace_.cancel();
    status_ = 128 + signal;
    relay_->server_ended("Cordon was stopped while the server was being restarted.", 0ms);
  } else if (!from_terminal || (signal == SIGHUP && getsid(0) == getpid())) {
    sandbox_->signal_command(signal);  // A hang-up goes to the session's leader alone.
  } else if (!keep_terminal_) {
    sandbox_->signal_all(signal);  // Otherwise the terminal has told the command itself.
  }
}

void Supervisor::wind_down() {
  const size_t calls = relay_->is_client_gone() ? 0 : relay_->session()->calls_in_flight();
  const std::uint64_t progress = relay_->is_client_gone() ? 0 : relay_->session()->epoch();
  if (ending_ == Ending::terminated || (ending_ == Ending::waiting && progress == progress_when_waiting_))
    return;
  ending_ = Ending::waiting;
  progress_when_waiting_ = progress;
  grace_.start(calls > 0 ? kReplyGrace : kExitGrace, [this] { escalate(); });
}

void Supervisor::escalate() {
  if (relay_->is_client_behind()) {
    grace_.start(kReplyGrace, [this] { escalate(); });  // The server is waiting for the client to read.
    return;
  }
  log_.debug("the server is still running; sending SIGTERM");
  ending_ = Ending::terminated;
  sandbox_->signal_all(SIGTERM);
  grace_.start(kTermGrace, [this] { sandbox_->signal_all(SIGKILL); });
}

bool Supervisor::should_restart() const {
  return restarts_ < config_->settings.restart.max.value_or(0) && !told_to_stop_ && relay_ &&
         relay_->is_mcp() && !relay_->is_client_done();
}

void Supervisor::restart() {
  backing_off_ = false;
  ending_ = Ending::not_yet;
  try {
    cache_claim_.emplace(*config_);
    start_server();
    relay_->server_restarted();
  } catch (const Error& error) {
    fail_to_launch(error);
  }
}

void Supervisor::on_exit(int wait_status) {
  const int status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
  log_.debug("the command " + describe_exit(wait_status));
  audit_->note(AuditEvent::exit, {{"status", status}});
  ending_ = Ending::terminated;
  grace_.cancel();
  reporter_->close_window();
  if (status != 0 && should_restart()) {
    const auto delay = std::min<std::chrono::milliseconds>(
        kFirstBackOff * (1 << std::min<std::uint64_t>(restarts_++, 16)), kLongestBackOff);
    log_.say("the server " + describe_exit(wait_status) + "; restarting it in " +
             std::to_string(delay.count()) + " ms");
    backing_off_ = true;
    relay_->server_crashed("The server " + describe_exit(wait_status) + ".");
    return grace_.start(delay, [this] { restart(); });
  }
  status_ = status;
  if (!relay_) return finish();
  const bool failed_alone = WIFEXITED(wait_status) ? *status_ != 0 : WCOREDUMP(wait_status) != 0;
  relay_->server_ended("The server " + describe_exit(wait_status) + ".", !failed_alone ? 0ms
                                                                         : options_.mcp
                                                                             ? kPatienceAfterFailedLaunch
                                                                             : kPatienceAfterFailedCommand);
}

void Supervisor::finish() {
  if (std::exchange(finishing_, true)) return;
  const auto stop_if_done = [this] {
    if (log_.outlet().queued() == 0) loop_.stop();
    // Some clients never read stderr. A plain command's bytes are all due.
    if (relay_ && relay_->is_mcp()) grace_.start(kStderrPatience, [this] { loop_.stop(); });
  };
  log_.outlet().on_progress = stop_if_done;
  stop_if_done();
}

}  // namespace cordon
