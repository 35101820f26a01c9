#pragma once

#include <chrono>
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
class AuditLog {
 public:
  static constexpr int kFormat = 1;

  AuditLog(Loop& loop, std::string state_folder, std::string_view server,
           std::function<void(const std::string&)> notice)
      : folder_(std::move(state_folder)), server_(server), notice_(std::move(notice)), call_timer_(loop) {}
  AuditLog(const AuditLog&) = delete;
  AuditLog& operator=(const AuditLog&) = delete;
  ~AuditLog() { write(take_call_lines()); }

  /// Writes the members of `object`, and then `more`.
  void append(AuditEvent event, const json::Value& object, std::initializer_list<json::Member> more = {});
  /// Writes `members`, the server and the time.
  void note(AuditEvent event, std::initializer_list<json::Member> members);
  /// The line is made and written a moment later, so that no reply waits for it. `outcome` is a literal.
  void note_call(std::string tool, std::chrono::milliseconds duration, std::string_view outcome);

  /// The log's files, oldest first.
  static std::vector<std::string> files(const std::string& state_folder);

 private:
  struct EndedCall {
    std::string tool;
    std::chrono::milliseconds duration;
    std::string_view outcome;
    std::time_t time;
  };

  std::string take_call_lines();
  void write(const std::string& lines);
  /// First makes sure that the file is still the log, ends in a whole line, and is not too large.
  void write_lines(const std::string& lines);

  std::string folder_;
  json::Value server_;
  std::function<void(const std::string&)> notice_;
  std::vector<EndedCall> calls_;
  Timer call_timer_;
  Fd file_;
  bool reported_failure_ = false;
};

}  // namespace cordon
