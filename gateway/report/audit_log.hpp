#pragma once

#include <sys/stat.h>

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "gateway/io/json_output.hpp"

namespace cordon {

/// The present moment as 2026-12-25T10:00:00Z.
std::string timestamp();

/// Whether `path` still names an open file.
bool is_at(const std::string& path, const struct stat& file);

/// JSON Lines that many gateways append to at once. A failure to write is said once, and stops nothing.
class AuditLog {
 public:
  static constexpr int kFormat = 1;

  AuditLog(std::string state_folder, std::string_view server, std::function<void(const std::string&)> notice)
      : folder_(std::move(state_folder)), quoted_server_(mcp::quote(server)), notice_(std::move(notice)) {}

  /// `object` is a JSON object with at least one member.
  void append(std::string_view event, std::string_view object);
  /// The same, with the server and the time added. The keys need no escapes.
  void note(std::string_view event, JsonMembers members);

  /// The log's files, oldest first.
  static std::vector<std::string> files(const std::string& state_folder);

 private:
  std::string& begin_line(std::string_view event);
  void end_line(std::string_view event);
  /// Sees to it that the file is still the log, ends in a whole line, and is not too large.
  void write_line(const std::string& line);

  std::string folder_;
  std::string quoted_server_;
  std::function<void(const std::string&)> notice_;
  std::string line_;
  Fd file_;
  std::chrono::steady_clock::time_point trusted_until_;
  bool complained_ = false;
};

}  // namespace cordon
