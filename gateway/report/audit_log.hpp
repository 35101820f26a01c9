#pragma once

#include <ctime>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fd.hpp"
#include "base/json/writer.hpp"
#include "base/watch.hpp"

namespace cordon {

/// As 2026-12-25T10:00:00Z.
std::string timestamp(std::time_t moment);
std::string timestamp();

enum class AuditEvent { launch, exit, call, decision, connection, violation };

/// The value of a line's "event" member.
std::string_view name_of(AuditEvent event);

/// JSON Lines that many gateways append to at once. A failure to write is reported once, and stops nothing.
/// The line of a call is written a moment later, so that no reply waits for the disk.
class AuditLog {
 public:
  static constexpr int kFormat = 1;

  AuditLog(Loop& loop, std::string state_folder, std::string_view server,
           std::function<void(const std::string&)> notice)
      : folder_(std::move(state_folder)), server_(server), notice_(std::move(notice)), flush_timer_(loop) {}
  AuditLog(const AuditLog&) = delete;
  AuditLog& operator=(const AuditLog&) = delete;
  ~AuditLog() { flush(); }

  /// Writes the members of `object`, and then `more`.
  void append(AuditEvent event, const json::Value& object, std::initializer_list<json::Member> more = {});
  /// Writes `members`, the server and the time.
  void note(AuditEvent event, std::initializer_list<json::Member> members);

  /// The log's files, oldest first.
  static std::vector<std::string> files(const std::string& state_folder);

 private:
  json::ObjectWriter begin_line(AuditEvent event);
  void end_line(AuditEvent event);
  void flush();
  /// First makes sure that the file is still the log, ends in a whole line, and is not too large.
  void write_lines(const std::string& lines);

  std::string folder_;
  json::Value server_;
  std::function<void(const std::string&)> notice_;
  std::string line_;
  std::string unwritten_;
  Timer flush_timer_;
  Fd file_;
  bool reported_failure_ = false;
};

}  // namespace cordon
