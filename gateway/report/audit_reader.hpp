#pragma once

#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/fd.hpp"
#include "gateway/report/grant_advice.hpp"
#include "mcp/record.hpp"

namespace cordon {

struct LoggedViolation {
  mcp::Record record;
  GrantAdvice advice;
};

/// Reads the violations in the audit log, and keeps up with it across rotations.
class AuditReader {
 public:
  /// An empty `server` means all.
  AuditReader(std::string state_folder, std::string server)
      : folder_(std::move(state_folder)), server_(std::move(server)) {}

  /// Visits what has been logged since the last call. Says on stderr how many lines could not be read.
  void read(const std::function<void(const LoggedViolation&)>& visit);
  /// After `read`: a hint for the user if the server is nowhere in the log, else empty.
  std::string unknown_server_hint() const;

 private:
  /// The files that came after the one being read, newest first.
  std::vector<Fd> open_newer_files() const;
  void read_rest(const std::function<void(const LoggedViolation&)>& visit);

  std::string folder_;
  std::string server_;
  Fd file_;
  std::string partial_;
  std::set<std::string> servers_seen_;
};

}  // namespace cordon
