#pragma once

// Runs a command under a policy. This header brings in the whole interface.

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cordon/environment.hpp"
#include "cordon/error.hpp"
#include "cordon/events.hpp"
#include "cordon/loop.hpp"
#include "cordon/policy.hpp"

namespace cordon {

struct Command {
  /// The program is looked for in the PATH of `environment`. No shell reads them.
  std::vector<std::string> arguments;
  /// Nothing is inherited. The sandbox adds TMPDIR, SANDBOX_RUNTIME and the proxy variables.
  Environment environment = {};
  /// The command gets copies, and no other descriptor. These stay the caller's to close.
  std::array<int, 3> stdio{0, 1, 2};
  /// Stay in the caller's session, and so keep its terminal and the signals that come from it.
  bool keep_terminal = false;
  /// Programs other than `arguments[0]` that must start even if the home folder is hidden.
  std::vector<std::string> also_runs = {};
};

/// False for a descriptor that would be a way out if the command had it as a stream: a folder, or a socket
/// that could be connected to another address in the host's network.
bool is_safe_stream(int fd);

/// One command and its descendants, running under a policy.
///
/// The constructors return once the command runs. If they throw an Error of their own, it never ran.
/// A callback may call any method but the two that wait, and may destroy the object.
class Sandbox {
 public:
  static constexpr size_t kRecentViolations = 100;

  /// Served by a thread of its own. Any thread may call the methods.
  Sandbox(const Policy& policy, const Command& command, SandboxEvents events = {});
  /// Served by `loop`, and only the thread that runs it may use the object.
  Sandbox(Loop& loop, const Policy& policy, const Command& command, SandboxEvents events = {});
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  /// Ends every process in the sandbox. No callback comes afterwards.
  ~Sandbox();

  /// The command's status as waitpid(2) gives it, once no process is left and every event is delivered.
  /// On the caller's Loop, it runs that loop meanwhile.
  int wait();
  /// `nullopt` if the time runs out first.
  std::optional<int> wait_for(std::chrono::milliseconds limit);

  /// These three do not wait, and do nothing once the command has ended.
  void kill();
  void signal_command(int signal);
  void signal_all(int signal);

  /// Applies to connections made from now on. With `close_refused`, to the open ones too.
  void set_hosts(HostLists hosts, bool close_refused = false);
  /// Replaces `hosts` and `clear_text_hosts` of the secrets with these names. A connection that loses a
  /// secret is closed.
  void set_secret_hosts(std::vector<Secret> secrets);
  /// Replaces the ports of `NetworkPolicy::publish_ports`. Open connections stay.
  void set_published_ports(std::vector<std::uint16_t> ports);

  /// Replaces the path rules, for each system call from now on. Open descriptors keep working.
  /// `private_tmp`, `turn_file`, `allow_devices`, `allow_all` and the flags stay as they were. Throws an
  /// Error that says why, if the rules hold in full only in a new Sandbox. `notice`, `weakening` and `debug`
  /// may not call it.
  void set_file_rules(const FilesystemPolicy& files, const SocketPolicy& sockets);
  /// Until the next call, these entries of `allow_read` and `allow_write` grant nothing. It changes no mount,
  /// so it is quick. See `FilesystemPolicy::suspended`.
  void suspend_grants(SuspendedGrants grants);

  /// Delivers the violations of every system call that has returned by now. In a callback it does nothing.
  void deliver_violations();
  /// The last `kRecentViolations` that were delivered, oldest first.
  std::vector<Violation> recent_violations() const;
  /// Includes those that are no longer in `recent_violations`.
  std::uint64_t violation_count() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace cordon
