#include "gateway/report/audit_log.hpp"

#include <sys/stat.h>

#include <array>
#include <ctime>

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "gateway/report/audit_rotation.hpp"

namespace cordon {
namespace {

constexpr std::chrono::milliseconds kCallLineDelay{10};

/// Spaces at the start of a line do not count.
bool is_line_start(int file, off_t offset) {
  char before = ' ';
  while (before == ' ') {
    if (offset <= 0 || pread(file, &before, 1, --offset) != 1) return true;
  }
  return before == '\n';
}

/// Whether the file ends in part of a line. `size` may have been read in the middle of another gateway's
/// write, so this appends a space, which waits for that write and is valid JSON, and then looks again.
bool is_cut_short(int file, off_t size) {
  if (is_line_start(file, size)) return false;
  return !write_all(file, " ") || !is_line_start(file, lseek(file, 0, SEEK_CUR));
}

std::string line_of(AuditEvent event, const json::Value& object, std::initializer_list<json::Member> more) {
  const json::Value head = json::object({{"format", AuditLog::kFormat}, {"event", name_of(event)}});
  return json::joined({head, object, json::object(more)}).text() + "\n";
}

}  // namespace

std::string timestamp(std::time_t moment) {
  std::tm parts{};
  std::array<char, 32> buffer{};
  return {buffer.data(), std::strftime(buffer.data(), buffer.size(), "%FT%TZ", gmtime_r(&moment, &parts))};
}

std::string timestamp() {
  return timestamp(std::time(nullptr));
}

std::string_view name_of(AuditEvent event) {
  switch (event) {
    case AuditEvent::launch:
      return "launch";
    case AuditEvent::exit:
      return "exit";
    case AuditEvent::call:
      return "call";
    case AuditEvent::decision:
      return "decision";
    case AuditEvent::connection:
      return "connection";
    case AuditEvent::violation:
      break;
  }
  return "violation";
}

std::vector<std::string> AuditLog::files(const std::string& state_folder) {
  const std::string path = state_folder + "/audit.jsonl";
  return {path + ".2", path + ".1", path};
}

void AuditLog::append(AuditEvent event, const json::Value& object, std::initializer_list<json::Member> more) {
  write(take_call_lines() + line_of(event, object, more));
}

void AuditLog::note(AuditEvent event, std::initializer_list<json::Member> members) {
  append(event, json::object(members), {{"server", server_}, {"time", timestamp()}});
}

void AuditLog::note_call(std::string tool, std::chrono::milliseconds duration, std::string_view outcome) {
  calls_.push_back({std::move(tool), duration, outcome, std::time(nullptr)});
  if (!call_timer_.is_running()) call_timer_.start(kCallLineDelay, [this] { write(take_call_lines()); });
}

std::string AuditLog::take_call_lines() {
  std::string lines;
  std::time_t second = -1;
  json::Value time;
  for (const EndedCall& call : std::exchange(calls_, {})) {
    if (std::exchange(second, call.time) != call.time) time = timestamp(call.time);
    lines += line_of(AuditEvent::call, {},
                     {{"tool", call.tool},
                      {"milliseconds", call.duration.count()},
                      {"outcome", call.outcome},
                      {"server", server_},
                      {"time", time}});
  }
  return lines;
}

void AuditLog::write(const std::string& lines) {
  try {
    if (!lines.empty()) write_lines(lines);
  } catch (const Error& error) {
    if (!std::exchange(reported_failure_, true))
      notice_(std::string("the audit log is incomplete: ") + error.what());
  }
}

void AuditLog::write_lines(const std::string& lines) {
  const std::vector<std::string> paths = files(folder_);
  const std::string& path = paths.back();
  struct stat status {};
  if (!file_ || fstat(file_.get(), &status) != 0 || id_at(path) != FileId(status.st_dev, status.st_ino)) {
    make_private_folder(folder_);
    file_ = Fd(
        check(open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600), "open", path));
    check(fstat(file_.get(), &status), "inspect", path);
  }
  // A line that a full disk cut short must not spoil the next. One appending write is never interleaved.
  check(write_all(file_.get(), is_cut_short(file_.get(), status.st_size) ? "\n" + lines : lines) ? 0 : -1,
        "write", path);

  if (static_cast<size_t>(status.st_size) < kAuditFileBytes) return;
  file_.reset();
  rotate_audit_log(paths);
}

}  // namespace cordon
