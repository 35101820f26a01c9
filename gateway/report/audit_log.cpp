#include "gateway/report/audit_log.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <ctime>

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "mcp/json_text.hpp"

namespace cordon {
namespace {

constexpr off_t kRotateAt = off_t{8} << 20;
constexpr std::chrono::milliseconds kTrust{10};

/// Spaces at the start of a line do not count.
bool is_line_start(int file, off_t offset) {
  char before = ' ';
  while (before == ' ') {
    if (offset <= 0 || pread(file, &before, 1, --offset) != 1) return true;
  }
  return before == '\n';
}

/// The size may be that of another gateway's write, half done. Appending a space, which JSON allows, waits
/// for it.
bool is_cut_short(int file, off_t size) {
  if (is_line_start(file, size)) return false;
  return !write_all(file, " ") || !is_line_start(file, lseek(file, 0, SEEK_CUR));
}

}  // namespace

bool is_at(const std::string& path, const struct stat& file) {
  struct stat named {};
  return stat(path.c_str(), &named) == 0 && named.st_ino == file.st_ino && named.st_dev == file.st_dev;
}

std::string timestamp() {
  static std::time_t last = -1;
  static std::string text;
  if (const std::time_t now = std::time(nullptr); std::exchange(last, now) != now) {
    std::tm parts{};
    std::array<char, 32> spelled{};
    text.assign(spelled.data(),
                std::strftime(spelled.data(), spelled.size(), "%FT%TZ", gmtime_r(&now, &parts)));
  }
  return text;
}

std::vector<std::string> AuditLog::files(const std::string& state_folder) {
  const std::string path = state_folder + "/audit.jsonl";
  return {path + ".2", path + ".1", path};
}

void AuditLog::append(std::string_view event, std::string_view object) {
  begin_line(event).append(",").append(object.substr(1));
  end_line(event);
}

void AuditLog::note(std::string_view event, JsonMembers members) {
  std::string& line = begin_line(event);
  for (const auto& [key, value] : members) {
    if (!value.empty()) line.append(",\"").append(key).append("\":").append(value);
  }
  line.append(R"(,"server":)")
      .append(quoted_server_)
      .append(R"(,"time":")")
      .append(timestamp())
      .append("\"}");
  end_line(event);
}

std::string& AuditLog::begin_line(std::string_view event) {
  return line_.assign(R"({"format":)")
      .append(std::to_string(kFormat))
      .append(R"(,"event":)")
      .append(mcp::quote(event));
}

void AuditLog::end_line(std::string_view event) {
  line_ += '\n';
  try {
    // A reply waits for its line, so a burst of calls shares one look at the file.
    const auto now = std::chrono::steady_clock::now();
    if (event == "call" && file_ && now < trusted_until_) {
      if (!write_all(file_.get(), line_)) check(-1, "write", files(folder_).back());
      return;
    }
    write_line(line_);
    trusted_until_ = now + kTrust;
  } catch (const Error& error) {
    trusted_until_ = {};
    if (!std::exchange(complained_, true))
      notice_(std::string("the audit log is incomplete: ") + error.what());
  }
}

void AuditLog::write_line(const std::string& line) {
  const std::vector<std::string> paths = files(folder_);
  const std::string& path = paths.back();
  struct stat status {};
  if (!file_ || fstat(file_.get(), &status) != 0 || !is_at(path, status)) {
    make_private_folder(folder_);
    file_ = Fd(
        check(open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600), "open", path));
    check(fstat(file_.get(), &status), "inspect", path);
  }
  // A line that a full disk cut short must not spoil the next. One appending write is never interleaved.
  check(write_all(file_.get(), is_cut_short(file_.get(), status.st_size) ? "\n" + line : line) ? 0 : -1,
        "write", path);

  // Waiting for the lock would let anything that can read the log stall the relay.
  if (status.st_size < kRotateAt || flock(file_.get(), LOCK_EX | LOCK_NB) != 0) return;
  for (size_t i = 1; i < paths.size() && is_at(path, status); ++i) {
    if (rename(paths[i].c_str(), paths[i - 1].c_str()) != 0 && errno != ENOENT) break;
  }
  file_.reset();
}

}  // namespace cordon
