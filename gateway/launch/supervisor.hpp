#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "cordon/sandbox.hpp"
#include "gateway/cli/run_options.hpp"
#include "gateway/io/file_watcher.hpp"
#include "gateway/launch/control_fd.hpp"
#include "gateway/launch/exit_status.hpp"
#include "gateway/launch/mcp_settings.hpp"
#include "gateway/launch/restart_budget.hpp"
#include "gateway/launch/server_instance.hpp"
#include "gateway/pins/pin_keeper.hpp"
#include "gateway/relay/relay.hpp"
#include "gateway/report/reporter.hpp"
#include "gateway/rights/file_grants.hpp"
#include "gateway/rights/host_grants.hpp"
#include "gateway/rights/profile_reloader.hpp"
#include "gateway/rights/request_approvals.hpp"
#include "profiles/masking.hpp"

namespace cordon {

/// One run of a command, from the command line to the exit status, restarts included.
class Supervisor {
 public:
  /// With `failure`, nothing is started, and the client is told why.
  Supervisor(const RunOptions& options, const std::optional<Error>& failure);
  int run();

 private:
  /// In the first four the command is alive. Its exit leads to `awaiting_restart` or `flushing_output`.
  enum class State {
    running,
    /// It is being stopped, to be started anew with settings that a running process cannot take.
    retiring,
    /// The client or the server has closed its side, and the server has a grace period to exit.
    winding_down,
    /// It has been sent SIGTERM, and SIGKILL follows.
    terminating,
    /// Leads back to `running`.
    awaiting_restart,
    /// The exit status is known. The client has yet to get the last replies.
    flushing_output,
    flushing_stderr,
  };

  /// Of a change that needs a new process. One that may take a right away must not wait for the server.
  enum class Urgency { when_idle, soon };

  void launch();
  void choose_mode();
  void open_relay(mcp::SessionRules rules, mcp::SessionEvents events);
  void start_server();
  void start_sandbox(Command command, const HostLists& hosts);
  void fail_to_launch(const Error& error);

  void on_mode_changed(Mode mode);
  void on_unchecked_message();
  void announce_plain_mode();

  void on_signal();
  void forward_signal(int signal, bool is_from_terminal);
  void wind_down();
  void terminate();
  void on_exit(const ExitStatus& exit);
  bool may_restart() const;
  void schedule_restart(const ExitStatus& exit);
  void restart();
  /// Fixes the exit status. `reason` and `linger` are for `Relay::server_ended`.
  void flush_output(int exit_code, const std::string& reason, std::chrono::milliseconds linger);
  void flush_stderr();
  /// Null if there is none.
  Sandbox* sandbox() { return server_ ? server_->sandbox() : nullptr; }

  // In wiring.cpp.
  /// Null in plain mode.
  mcp::Session* session() { return relay_ ? relay_->session() : nullptr; }
  bool may_be_server();
  void set_up_grants();
  Reporter::Client client_channel();
  mcp::SessionRules session_rules();
  mcp::SessionEvents session_events();
  SandboxEvents sandbox_events();
  void announce_weakening(const std::string& text);
  void show_sign_in(const std::string& url);
  void ask_user(mcp::Question question, std::function<void(mcp::Decision)> on_answer);

  // In live_changes.cpp.
  /// That of the profiles, with what the user's answers and the running calls add.
  Policy policy_in_force();
  void watch_files();
  void on_files_changed();
  void on_config_changed(const Config& before);
  void on_rights_changed(const mcp::Rights& rights);
  void apply_file_rules(Urgency urgency);
  void on_access_refused(const Violation& violation, std::function<void()> resume);
  /// `reason` completes "because ...".
  void need_new_process(const std::string& reason, Urgency urgency);
  void retire_if_idle();
  void retire();

  const RunOptions& options_;
  Loop loop_;
  Log log_;
  McpSettings mcp_settings_;
  Mode first_mode_ = Mode::undecided;
  bool has_announced_plain_mode_ = false;
  const bool keep_terminal_;
  Fd signals_;
  Watch signal_watch_;

  State state_ = State::running;
  /// The time-out of the current state.
  Timer timer_;
  /// In `winding_down`: `Session::epoch` at the start of the grace period, to see if a call has ended since.
  std::uint64_t epoch_at_grace_ = 0;
  RestartBudget restarts_;
  int exit_code_ = kStatusOwnFailure;
  bool has_met_unchecked_message_ = false;
  /// What `tools.rights` grants just now.
  mcp::Rights rights_;
  /// The paths that the running sandbox has from `tools.rights`.
  SuspendedGrants suspendable_;
  Masking masking_;
  std::uint64_t file_rule_changes_ = 0;
  /// Since the server was started.
  bool has_config_changed_ = false;
  bool needs_new_process_ = false;
  Timer idle_check_;
  Timer retire_deadline_;
  /// Those from before there was a relay to take them to the client.
  std::vector<std::string> early_weakenings_;

  // Made by `launch`, which may fail at any step.
  std::optional<Config> config_;
  std::optional<AuditLog> audit_;
  std::optional<Reporter> reporter_;
  std::optional<PinKeeper> pins_;
  std::optional<ProfileReloader> reloader_;
  std::optional<FileWatcher> watcher_;
  std::optional<UserQuestions> questions_;
  std::optional<HostGrants> hosts_;
  std::optional<FileGrants> files_;
  std::optional<RequestApprovals> requests_;
  std::optional<Relay> relay_;
  std::optional<ServerInstance> server_;
  std::optional<ControlFd> control_;
};

}  // namespace cordon
