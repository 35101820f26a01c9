#pragma once

#include <map>
#include <optional>
#include <string>

#include "cordon/sandbox.hpp"
#include "sandbox/linux/kernel/syscall_rules.hpp"
#include "sandbox/linux/outside/helper_process.hpp"

namespace cordon {

/// The inspector's seccomp allow-list.
std::vector<SyscallMatch> inspector_syscalls();

/// The gateway's handle on the inspector. The methods throw an Error.
class InspectorProcess {
 public:
  /// Returns at once, so that it loads OpenSSL while the caller goes on.
  explicit InspectorProcess(bool in_namespaces);

  /// Gives it the secrets, and waits until it is confined. Returns the files that make the command trust it,
  /// by path.
  std::map<std::string, std::string> set_up(const Policy& policy, const Command& command,
                                            const SandboxEvents& events);
  /// A copy of the channel on which it takes jobs.
  Fd channel() const;

 private:
  /// Its stderr, on which the dynamic loader says what is missing.
  Pipe errors_;
  std::optional<HelperProcess> process_;
};

}  // namespace cordon
