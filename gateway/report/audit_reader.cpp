#include "gateway/report/audit_reader.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <iostream>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json/writer.hpp"
#include "base/printable.hpp"
#include "base/text.hpp"
#include "gateway/report/audit_log.hpp"
#include "mcp/json_text.hpp"
#include "sandbox/policy/path_pattern.hpp"

namespace cordon {
namespace {

bool is_same_file(const Fd& a, const Fd& b) {
  struct stat first {};
  struct stat second {};
  return fstat(a.get(), &first) == 0 && fstat(b.get(), &second) == 0 && first.st_ino == second.st_ino &&
         first.st_dev == second.st_dev;
}

GrantAdvice parse_advice(std::string_view line, const mcp::Record& record) {
  GrantAdvice advice;
  mcp::scan_json(mcp::member(line, "grants"), [&](std::string_view key, std::string_view value) {
    for (const GrantOption& option : kGrantOptions) {
      if (mcp::string_value(key) == option.key().name)
        advice.grants.push_back({option.kind, mcp::string_value(value).value_or("")});
    }
  });
  const auto flag = [&](std::string_view key, bool if_absent) {
    const std::string_view value = mcp::member(line, key);
    return value.empty() ? if_absent : value == "true";
  };
  // Records from release 0.1 lack these members, so infer them from that release's fixed wording.
  advice.ran_with_settings = flag("ranWithSettings", contains(record.remedy, " --settings "));
  advice.hidden_by_glob = flag("hiddenByGlob", has_wildcard(record.rule));
  return advice;
}

LoggedViolation parse_violation(std::string_view line) {
  const auto text = [&](std::string_view key) {
    return printable(mcp::string_value(mcp::member(line, key)).value_or(""), 8192);
  };
  const mcp::Record record{.kind = text("kind"),
                           .operation = text("operation"),
                           .target = text("target"),
                           .rule = text("rule"),
                           .remedy = text("remedy"),
                           .server = text("server"),
                           .tool = text("tool"),
                           .count = parse_unsigned(mcp::member(line, "count")).value_or(1),
                           .time = text("time"),
                           .refused = mcp::member(line, "refused") != "false"};
  return {.record = record, .advice = parse_advice(line, record)};
}

}  // namespace

void AuditReader::read(const std::function<void(const LoggedViolation&)>& visit) {
  std::vector<Fd> newer = open_newer_files();
  if (file_) read_rest(visit);
  for (; !newer.empty(); newer.pop_back()) {
    file_ = std::move(newer.back());
    partial_.clear();
    read_rest(visit);
  }
}

// A rotation moves each file to an older name. Going from the newest name to the oldest, a file may therefore
// be met twice, but is never missed.
std::vector<Fd> AuditReader::open_newer_files() const {
  std::vector<Fd> files;
  std::vector<std::string> paths = AuditLog::files(folder_);
  std::ranges::reverse(paths);
  for (const std::string& path : paths) {
    Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file && errno == ENOENT) continue;
    check(file.get(), "read", path);
    const auto is_same = [&](const Fd& other) { return is_same_file(file, other); };
    if (is_same(file_)) break;
    if (std::ranges::none_of(files, is_same)) files.push_back(std::move(file));
  }
  return files;
}

void AuditReader::read_rest(const std::function<void(const LoggedViolation&)>& visit) {
  const auto bytes = read_all(file_.get());
  if (!bytes) throw Error("cannot read the audit log: " + errno_text());
  partial_ += *bytes;
  const size_t whole = partial_.rfind('\n') + 1;
  size_t unreadable = 0;
  for (const std::string_view line : split(std::string_view(partial_).substr(0, whole), "\n")) {
    if (mcp::scan_json(line, nullptr) != mcp::JsonCheck::valid ||
        mcp::member(line, "format") != std::to_string(AuditLog::kFormat)) {
      ++unreadable;
      continue;
    }
    const std::string server = mcp::string_value(mcp::member(line, "server")).value_or("");
    servers_seen_.insert(server);
    if ((server_.empty() || server == server_) &&
        mcp::member(line, "event") == json::quote(name_of(AuditEvent::violation)))
      visit(parse_violation(line));
  }
  partial_.erase(0, whole);
  if (unreadable > 0)
    std::cerr << "[cordon] " << unreadable
              << " lines of the audit log are damaged, or from a later release\n";
}

std::string AuditReader::unknown_server_hint() const {
  if (server_.empty() || servers_seen_.contains(server_)) return {};
  std::vector<std::string> similar;
  for (const std::string& name : servers_seen_) {
    if (contains(to_lower(name), to_lower(server_))) similar.push_back(name);
  }
  const std::string hint = similar.empty() ? "`cordon explain COMMAND...` gives a server's name"
                                           : "did you mean " + join(similar, " or ") + "?";
  return "[cordon] " + printable("no server named " + server_ + " has run yet; " + hint) + "\n";
}

}  // namespace cordon
