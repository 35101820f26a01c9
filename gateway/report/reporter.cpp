#include "gateway/report/reporter.hpp"

#include "base/printable.hpp"
#include "mcp/json_text.hpp"

namespace cordon {
namespace {

constexpr double kBurst = 50;
constexpr double kPerSecond = 10;
constexpr size_t kMaxRecent = 256;
/// Repeats within this time fold into one count.
constexpr std::chrono::seconds kWindow{5};

}  // namespace

Reporter::Reporter(Loop& loop, Log& log, AuditLog& audit, const Config& config, const std::string& command,
                   Client client)
    : log_(log),
      audit_(audit),
      config_(config),
      client_(std::move(client)),
      quiet_(config, command),
      remedies_(config),
      rate_(kBurst, kPerSecond),
      window_(loop) {}

Reporter::Entry Reporter::describe(const Violation& violation) {
  const Profile grants = remedies_.grants_for(violation);
  Entry entry{{std::string(name_of(violation.kind)), violation.operation, printable(violation.target),
               printable(violation.rule), remedies_.command_for(grants), config_.server},
              "{}"};
  for (const Setting& grant : grants.settings)
    entry.grants = mcp::with_member(entry.grants, grant.key, mcp::quote(grant.value));
  return entry;
}

void Reporter::report(const Violation& violation, bool starting_up) {
  if (quiet_.covers(violation, starting_up)) return;
  const std::string key = std::string(name_of(violation.kind)) + violation.rule + '\n' + violation.target;
  const auto known = recent_.find(key);
  count_in(key, known == recent_.end() ? describe(violation) : known->second);
}

void Reporter::report(mcp::Record record) {
  record.server = config_.server;
  const std::string key = record.key();
  count_in(key, {std::move(record), "{}"});
}

mcp::Record Reporter::report_beside_reply(mcp::Record record) {
  record.server = config_.server;
  record.time = timestamp();
  Entry entry{record, "{}"};
  emit(entry);
  open_window();
  return record;
}

void Reporter::count_in(const std::string& key, Entry fresh) {
  const auto known = recent_.find(key);
  fresh.record.count = 1;
  fresh.record.tool.clear();
  fresh.record.time = timestamp();
  fresh.epoch = client_.attribute(fresh.record);
  if (known != recent_.end() && known->second.epoch == fresh.epoch) {
    ++known->second.record.count;
    has_repeats_ = true;
    return;
  }
  if (known != recent_.end()) emit(known->second);
  emit(fresh);
  if (known != recent_.end() || recent_.size() < kMaxRecent) recent_.insert_or_assign(key, std::move(fresh));
  open_window();
}

void Reporter::open_window() {
  if (!window_.is_running()) window_.start(kWindow, [this] { close_window(); });
}

void Reporter::close_window() {
  flush();
  recent_.clear();
  if (over_rate_ == 0) return;
  send({"limit", "report", "violation reports", "too many to list one by one", "", config_.server, "",
        std::exchange(over_rate_, 0), timestamp()},
       "{}");
}

void Reporter::flush() {
  if (!std::exchange(has_repeats_, false)) return;
  for (auto& [key, entry] : recent_) emit(entry);
}

void Reporter::emit(Entry& entry) {
  if (entry.record.count == 0) return;
  if (rate_.take()) {
    send(entry.record, entry.grants);
  } else {
    over_rate_ += entry.record.count;
  }
  entry.record.count = 0;
}

void Reporter::send(const mcp::Record& record, const std::string& grants) {
  // A changed tool is only reported unless its pin is enforced, and its rule says which.
  log_.say((record.rule.starts_with("tools.pin") ? "" : "refused ") + record.to_text());
  audit_.append("violation",
                grants == "{}" ? record.to_json() : mcp::with_member(record.to_json(), "grants", grants));
  client_.notify(record);
}

}  // namespace cordon
