// The interface between the library and a way of confining processes. Only the files under linux/ implement
// it, and nothing else includes them.
#pragma once

#include <memory>

#include "cordon/sandbox.hpp"
#include "sandbox/policy/refusal.hpp"

namespace cordon {

/// One confined command. It is used by one thread at a time. From inside its own events, it is only signalled
/// or given new rules. Destruction ends every process in it.
class RunningSandbox {
 public:
  virtual ~RunningSandbox() = default;
  virtual void signal_command(int signal) = 0;
  virtual void signal_all(int signal) = 0;
  virtual void set_hosts(HostLists hosts, bool close_refused) = 0;
  virtual void set_secret_hosts(const std::vector<Secret>& secrets) = 0;
  virtual void set_published_ports(const std::vector<std::uint16_t>& ports) = 0;
  virtual void set_file_rules(const FilesystemPolicy& files, const SocketPolicy& sockets) = 0;
  virtual void suspend_grants(SuspendedGrants grants) = 0;
  virtual void deliver_violations() = 0;
};

/// What a sandbox would decide about one act.
struct Verdict {
  bool allowed = false;
  /// The reason. For a refusal, it is what the violation would say.
  std::string rule;
  Grant grant = Grant::none;
  std::optional<RuleSource> source = {};

  static Verdict from(const Refusal& refusal) {
    return {.rule = refusal.rule, .grant = refusal.grant, .source = refusal.source};
  }
};

/// A launch that is planned but not carried out.
class Preview {
 public:
  struct FileVerdicts {
    std::string real_path;
    Verdict read;
    Verdict write;
  };

  virtual ~Preview() = default;
  /// The rules that would not be applied, or not in full.
  virtual std::vector<std::string> notices() const = 0;
  virtual FileVerdicts check_path(const std::string& absolute_path) const = 0;
  /// Makes no DNS query. An allowed destination gets no `rule`.
  virtual Verdict check_destination(const Destination& to) const = 0;
};

/// One thing that Cordon needs of the machine.
struct Requirement {
  std::string name;
  bool is_met = false;
  /// Without it, nothing starts.
  bool is_essential = false;
  /// If it is not met: what is lost, and what the user can do.
  std::string lost = {};
  std::string fix = {};
};

class Backend {
 public:
  virtual ~Backend() = default;

  struct Description {
    /// Its value of the key `isolation`.
    std::string name;
    /// Why it is in use. Empty for the usual one.
    std::string reason = {};

    std::string sentence() const {
      return "the " + name + " back end is in use" + (reason.empty() ? "" : ", because " + reason);
    }
  };
  virtual Description describe() const = 0;
  /// Returns once the command runs. Throws an Error, in which case it never ran.
  virtual std::unique_ptr<RunningSandbox> start(Loop& loop, const Policy& policy, const Command& command,
                                                SandboxEvents events) const = 0;
  /// Throws an Error for a policy that is not valid.
  virtual std::unique_ptr<Preview> preview(const Policy& policy, const Command& command) const = 0;
  /// Tries what the back end needs, in a real sandbox where it can.
  virtual std::vector<Requirement> diagnose(const std::string& home) const = 0;
};

/// The one that a launch with `policy` would use. It tries what the machine allows.
std::unique_ptr<Backend> select_backend(const Policy& policy);

/// `Backend::start` of that one, without the cost of trying first.
std::unique_ptr<RunningSandbox> start_sandbox(Loop& loop, const Policy& policy, const Command& command,
                                              const SandboxEvents& events);

}  // namespace cordon
