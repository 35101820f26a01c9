#include "gateway/pins/pin_keeper.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/json/writer.hpp"
#include "base/shell.hpp"
#include "mcp/canonical.hpp"
#include "profiles/secrets.hpp"

namespace cordon {
namespace {

/// The server chooses what is stored, so it must not be able to fill the disk.
constexpr size_t kMaxStoredBytes = size_t{16} << 20;
constexpr size_t kBytesPerEntry = 256;

constexpr size_t kMaxVersions = 8;

size_t size_of_entry(const std::string& key, const std::string& definition) {
  return kBytesPerEntry + key.size() + definition.size();
}

/// With room for a `kNotStored` under the same key, so that a full file cannot hide a change.
size_t size_of_pin(const std::string& key, const std::string& definition) {
  return size_of_entry(key, definition) + key.size();
}

size_t size_of(const PinFile& file) {
  size_t bytes = 0;
  for (const auto& [key, definition] : file.pinned) bytes += size_of_pin(key, definition);
  for (const auto& [key, change] : file.changed) bytes += size_of_entry(key, change);
  return bytes;
}

}  // namespace

PinKeeper::PinKeeper(const Config& config, Log& log, Reporter& reporter, std::function<void()> on_accepted)
    : config_(config),
      log_(log),
      reporter_(reporter),
      on_accepted_(std::move(on_accepted)),
      enforces_(config.settings.tools.pin.get() == PinMode::enforce),
      path_(config.folders.pins_of(config.server)),
      version_(version_of(path_)),
      file_(PinFile::load(path_)) {
  if (version_.is_file || config.released_name.empty()) return;
  // Other servers may have shared that name. So unless pins are enforced, only a tool of the same name
  // counts.
  PinFile released = PinFile::load(config.folders.pins_of(config.released_name));
  if (enforces_) {
    file_ = std::move(released);
    is_dirty_ = true;
  } else {
    released_pins_ = std::move(released.pinned);
  }
}

void PinKeeper::reload_if_changed() {
  const FileVersion version = version_of(path_);
  try {
    if (std::exchange(version_, version) != version) {
      is_damaged_ = true;
      const PinFile before = std::exchange(file_, PinFile::load(path_));
      is_damaged_ = false;
      const auto is_gone = [&](const auto& change) { return !file_.changed.contains(change.first); };
      if (std::ranges::any_of(before.changed, is_gone)) on_accepted_();
    }
  } catch (const Error& error) {
    log_.say(std::string(error.what()) + "; the pins from before stay in force");
  }
  stored_bytes_ = size_of(file_);
}

void PinKeeper::follow_file() {
  if (version_of(path_) != version_) reload_if_changed();
}

void PinKeeper::begin_run() {
  Environment& environment = environment_.emplace(config_.environment);
  for (const SecretRule& rule : config_.secrets) {
    if (rule.source != SecretRule::Source::variable || !rule.secret.value.empty())
      environment[rule.secret.name] = rule.secret.value;
  }
}

/// Many servers list more tools once they have their key. The user has caused that, so those are a first use.
void PinKeeper::begin_page() {
  if (std::exchange(in_page_, true)) return;
  reload_if_changed();
  if (!environment_) return;
  const std::vector<std::string> secrets =
      filter_environment({.allow = {}, .deny = config_.settings.env.deny, .set = {}}, *environment_);
  environment_.reset();
  const bool knew_variables = file_.variables.has_value();
  std::set<std::string>& known = knew_variables ? *file_.variables : file_.variables.emplace();
  const size_t count = known.size();
  known.insert(secrets.begin(), secrets.end());
  if (knew_variables && known.size() > count) file_.has_all_tools = false;
  is_dirty_ = is_dirty_ || !knew_variables || known.size() > count;
}

void PinKeeper::save() {
  if (!std::exchange(is_dirty_, false) || is_damaged_) return;
  try {
    file_.save(path_, kEventLoopPatience);
    version_ = version_of(path_);
  } catch (const Error& error) {
    log_.say(std::string("the pins hold for this run only: ") + error.what());
  }
}

bool PinKeeper::try_pin(const std::string& key, const std::string& definition) {
  const size_t bytes = size_of_pin(key, definition);
  if (stored_bytes_ + bytes > kMaxStoredBytes) return false;
  stored_bytes_ += bytes;
  file_.pinned[key] = definition;
  return is_dirty_ = true;
}

bool PinKeeper::note_change(const std::string& key, const std::string& definition, bool is_repeat) {
  const auto old = file_.changed.find(key);
  std::vector<std::string_view> versions;
  if (old != file_.changed.end()) versions = PinFile::versions_in(old->second);
  const bool is_known = std::find(versions.begin(), versions.end(), definition) != versions.end();
  if (is_known && (is_repeat || versions.size() == 1)) return true;
  if (!is_repeat) versions.clear();
  if (!versions.empty() && versions.back() == PinFile::kNotStored) return false;

  const auto with_version = [&](std::string_view last) {
    std::string list = "[";
    for (const std::string_view version : versions) list.append(version).append(",");
    return versions.empty() ? std::string(last) : list.append(last).append("]");
  };
  const size_t others = stored_bytes_ - (old == file_.changed.end() ? 0 : size_of_entry(key, old->second));
  std::string change = with_version(definition);
  if (versions.size() == kMaxVersions || others + size_of_entry(key, change) > kMaxStoredBytes) {
    if (old == file_.changed.end() && !file_.pinned.contains(key)) return false;
    change = with_version(PinFile::kNotStored);
  }
  stored_bytes_ = others + size_of_entry(key, change);
  file_.changed[key] = std::move(change);
  is_dirty_ = true;
  return is_known;
}

mcp::Record PinKeeper::describe(const PinSubject& subject, std::string operation) {
  const std::string name = shell::quote(config_.server);
  const std::string operand = (name.starts_with('-') ? " -- " : " ") + name;
  const std::string what = file_.pinned.contains(subject.key) ? "changed since it was pinned"
                                                              : "added since the tools were pinned";
  return {.kind = "tool",
          .operation = std::move(operation),
          .target = subject.label(),
          .rule = "tools.pin: " + what + (enforces_ ? ", and withheld" : ", and let through") +
                  "; see `cordon pins diff" + operand + "`",
          .remedy = reporter_.program() + " pins accept" + operand,
          .refused = enforces_};
}

bool PinKeeper::admit(const PinSubject& subject, const std::string& definition, bool is_first_use) {
  const bool is_repeat = changed_in_list_.contains(subject.key) && file_.changed.contains(subject.key);
  const auto pin = file_.pinned.find(subject.key);
  if (pin == file_.pinned.end() ? is_first_use && !is_repeat && try_pin(subject.key, definition)
                                : pin->second == definition) {
    if (is_repeat) return !enforces_;
    is_dirty_ = file_.changed.erase(subject.key) > 0 || is_dirty_;
    return true;
  }
  const bool is_known = note_change(subject.key, definition, is_repeat);
  if (!is_known) warned_in_call_.erase(subject.key);
  const bool is_stored = file_.changed.contains(subject.key);
  if (is_stored && subject.tool_name) changed_in_list_.insert(subject.key);
  const bool is_first_in_run = is_stored && reported_.insert(subject.key).second;
  if (is_first_in_run || !is_known)
    reporter_.report(describe(subject, subject.tool_name ? "tools/list" : "initialize"));
  return !enforces_;
}

bool PinKeeper::admit_instructions(std::string_view text) {
  reload_if_changed();
  const bool admitted = admit(PinSubject::instructions(), json::quote(text), /*is_first_use=*/true);
  save();
  return admitted;
}

bool PinKeeper::admit_tool(const std::string& name, std::string_view definition) {
  begin_page();
  const PinSubject subject = PinSubject::tool(name);
  if (const auto released = released_pins_.extract(subject.key);
      released && !file_.pinned.contains(subject.key))
    try_pin(subject.key, released.mapped());
  return admit(subject, mcp::canonical(definition),
               !file_.has_all_tools && !file_.changed.contains(subject.key));
}

void PinKeeper::begin_list() {
  // While the pages of an earlier list may still come, the two lists count as one.
  if (!in_list_) changed_in_list_.clear();
}

void PinKeeper::end_of_page(bool is_last) {
  in_list_ = !is_last;
  finish_page(/*ends_first_use=*/is_last);
}

void PinKeeper::finish_page(bool ends_first_use) {
  begin_page();
  in_page_ = false;
  if (ends_first_use && !std::exchange(file_.has_all_tools, true)) is_dirty_ = true;
  save();
}

std::optional<mcp::Record> PinKeeper::check_call(const std::string& name) {
  const PinSubject subject = PinSubject::tool(name);
  // A call ends the first use. Otherwise a server that always sends `nextCursor` could add tools forever.
  if (!file_.has_all_tools && file_.pinned.contains(subject.key)) finish_page(/*ends_first_use=*/true);
  const auto is_suspect = [&] {
    return file_.changed.contains(subject.key) ||
           (enforces_ && file_.has_all_tools && !file_.pinned.contains(subject.key));
  };
  if (!is_suspect()) return std::nullopt;
  reload_if_changed();
  if (!is_suspect() || (!enforces_ && !warned_in_call_.insert(subject.key).second)) return std::nullopt;
  mcp::Record record = describe(subject, "tools/call");
  if (!file_.changed.contains(subject.key)) {
    record.rule = "tools.pin: the server has not listed this tool";
    record.remedy.clear();
  }
  return record;
}

}  // namespace cordon
