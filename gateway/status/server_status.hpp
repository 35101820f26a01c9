#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "gateway/status/access.hpp"
#include "gateway/status/configured_servers.hpp"
#include "mcp/record.hpp"
#include "sandbox/backend.hpp"

namespace cordon {

struct ServerStatus {
  ConfiguredServer server;
  std::vector<pid_t> processes = {};
  std::vector<std::string> secrets = {};
  // The rest is only for a confined server.
  std::optional<Access> access = {};
  /// The one that a launch would use now.
  Backend::Description backend = {};
  /// Processes of its command that no sandbox holds, and that belong to no other entry.
  std::vector<pid_t> unconfined_processes = {};
  /// Of the entry's own variables.
  std::vector<std::string> withheld = {};
  /// The open ones of the last week, newest first.
  std::vector<mcp::Record> refusals = {};
  std::vector<std::string> changed_pins = {};
  std::vector<std::string> warnings = {};
};

/// All that `cordon status` tells.
struct Status {
  static Status gather(const Folders& folders);

  /// The command that is most worth running next, and what it is for.
  std::pair<std::string, std::string> next_step() const;

  std::vector<ServerStatus> servers;
  std::vector<std::string> errors;
};

}  // namespace cordon
