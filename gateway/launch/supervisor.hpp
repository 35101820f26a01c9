#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "cordon/sandbox.hpp"
#include "gateway/cli/run_options.hpp"
#include "gateway/launch/control_fd.hpp"
#include "gateway/launch/host_grants.hpp"
#include "gateway/launch/process_state.hpp"
#include "gateway/pins/pin_keeper.hpp"
#include "gateway/relay/relay.hpp"
#include "gateway/report/reporter.hpp"
#include "profiles/launchers/cache_claim.hpp"

namespace cordon {

/// One run of a command, from the command line to the exit status.
class Supervisor {
 public:
  /// With `failure`, nothing is started, and the client is told why.
  Supervisor(const RunOptions& options, const std::optional<Error>& failure);
  int run();

 private:
  enum class Ending { not_yet, waiting, terminated };

  void launch();
  void start_server();
  void open_relay(mcp::SessionRules rules, mcp::SessionHost host);
  void fail_to_launch(const Error& error);
  void on_signal();
  void wind_down();
  void escalate();
  void on_exit(int wait_status);
  bool should_restart() const;
  void restart();
  void finish();

  // wiring.cpp
  Reporter::Client client_channel();
  mcp::SessionHost session_host();
  SandboxEvents sandbox_events();
  void ask_user(mcp::Question question, std::function<void(mcp::Decision)> on_answer);

  const RunOptions& options_;
  Loop loop_;
  Log log_;
  Mode mode_;
  bool keep_terminal_;
  Fd signals_;
  Watch signal_watch_;
  Timer grace_;
  std::optional<Config> config_;
  std::optional<CacheClaim> cache_claim_;
  std::optional<AuditLog> audit_;
  std::optional<Reporter> reporter_;
  std::optional<PinKeeper> pins_;
  std::optional<HostGrants> hosts_;
  std::optional<Relay> relay_;
  std::optional<Sandbox> sandbox_;
  std::optional<ControlFd> control_;
  std::optional<RaisedFileLimit> file_limit_;
  std::uint64_t restarts_ = 0;
  bool backing_off_ = false;
  bool told_to_stop_ = false;
  Ending ending_ = Ending::not_yet;
  std::uint64_t progress_when_waiting_ = 0;
  bool finishing_ = false;
  std::optional<int> status_;
};

}  // namespace cordon
