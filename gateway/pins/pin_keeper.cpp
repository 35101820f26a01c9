#include "gateway/pins/pin_keeper.hpp"

#include "base/error.hpp"
#include "base/json/writer.hpp"
#include "base/shell.hpp"
#include "mcp/canonical.hpp"

namespace cordon {
namespace {

/// The server chooses what is stored, so it must not be able to fill the disk.
constexpr size_t kMaxStoredBytes = size_t{16} << 20;
constexpr size_t kBytesPerEntry = 256;

size_t size_of(const PinFile& file) {
  size_t bytes = 0;
  for (const PinFile::Definitions* definitions : {&file.pinned, &file.changed}) {
    for (const auto& [key, definition] : *definitions)
      bytes += kBytesPerEntry + key.size() + definition.size();
  }
  return bytes;
}

}  // namespace

PinKeeper::PinKeeper(const Config& config, Log& log, Reporter& reporter)
    : config_(config),
      log_(log),
      reporter_(reporter),
      enforces_(config.settings.tools.pin.get() == PinMode::enforce),
      path_(PinFile::path_for(config.folders, config.server)),
      version_(version_of(path_)),
      file_(PinFile::load(path_)) {}

void PinKeeper::reload_if_changed() {
  const FileVersion version = version_of(path_);
  try {
    if (std::exchange(version_, version) != version) {
      is_damaged_ = true;
      file_ = PinFile::load(path_);
      is_damaged_ = false;
    }
  } catch (const Error& error) {
    log_.say(std::string(error.what()) + "; the pins from before stay in force");
  }
  stored_bytes_ = size_of(file_);
}

void PinKeeper::save() {
  if (!std::exchange(is_dirty_, false) || is_damaged_) return;
  try {
    file_.save(path_);
    version_ = version_of(path_);
  } catch (const Error& error) {
    log_.say(std::string("the pins hold for this run only: ") + error.what());
  }
}

bool PinKeeper::store(PinFile::Definitions& definitions, const std::string& key,
                      const std::string& definition) {
  const size_t bytes = kBytesPerEntry + key.size() + definition.size();
  if (stored_bytes_ + bytes > kMaxStoredBytes) return false;
  stored_bytes_ += bytes;
  definitions[key] = definition;
  return is_dirty_ = true;
}

mcp::Record PinKeeper::describe(const PinSubject& subject, std::string operation) {
  const std::string name = shell::quote(config_.server);
  const std::string operand = (name.starts_with('-') ? " -- " : " ") + name;
  const std::string what = file_.pinned.contains(subject.key) ? "changed since it was pinned"
                                                              : "added since the tools were pinned";
  return {.kind = "tool",
          .operation = std::move(operation),
          .target = subject.tool_name ? mcp::printable_name(*subject.tool_name) : "the server's instructions",
          .rule = "tools.pin: " + what + (enforces_ ? ", and withheld" : ", and let through") +
                  "; see `cordon pins diff" + operand + "`",
          .remedy = reporter_.program() + " pins accept" + operand,
          .refused = enforces_};
}

bool PinKeeper::admit(const PinSubject& subject, const std::string& definition, bool is_first_use) {
  const auto pin = file_.pinned.find(subject.key);
  if (pin == file_.pinned.end() ? is_first_use && store(file_.pinned, subject.key, definition)
                                : pin->second == definition) {
    is_dirty_ = file_.changed.erase(subject.key) > 0 || is_dirty_;
    return true;
  }
  const auto known = file_.changed.find(subject.key);
  const bool is_known = known != file_.changed.end() && known->second == definition;
  if (!is_known) warned_in_call_.erase(subject.key);
  const bool is_stored = is_known || store(file_.changed, subject.key, definition);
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
  if (!std::exchange(in_page_, true)) reload_if_changed();
  return admit(PinSubject::tool(name), mcp::canonical(definition), !file_.has_all_tools);
}

void PinKeeper::end_of_page(bool is_last) {
  if (!std::exchange(in_page_, false)) reload_if_changed();
  if (is_last && !std::exchange(file_.has_all_tools, true)) is_dirty_ = true;
  save();
}

std::optional<mcp::Record> PinKeeper::check_call(const std::string& name) {
  const PinSubject subject = PinSubject::tool(name);
  // A call ends the first use. Otherwise a server that always sends `nextCursor` could add tools forever.
  if (!file_.has_all_tools && file_.pinned.contains(subject.key)) end_of_page(true);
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
