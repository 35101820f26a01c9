#include "gateway/pins/pin_keeper.hpp"

#include "base/error.hpp"
#include "base/printable.hpp"
#include "base/shell.hpp"
#include "mcp/canonical.hpp"
#include "mcp/json_text.hpp"

namespace cordon {
namespace {

/// The server chooses what is stored, so it must not be able to fill the disk.
constexpr size_t kMaxStoredBytes = size_t{16} << 20;
constexpr size_t kBytesPerEntry = 256;

/// As it reads back from the file.
std::string subject_of(const std::string& tool) {
  return std::string(PinFile::kToolPrefix) + mcp::string_value(mcp::quote(tool)).value_or("");
}

size_t size_of(const PinFile& file) {
  size_t bytes = 0;
  for (const PinFile::Definitions* definitions : {&file.pinned, &file.changed}) {
    for (const auto& [subject, definition] : *definitions)
      bytes += kBytesPerEntry + subject.size() + definition.size();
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

void PinKeeper::refresh() {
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

bool PinKeeper::store(PinFile::Definitions& definitions, const std::string& subject,
                      const std::string& definition) {
  const size_t bytes = kBytesPerEntry + subject.size() + definition.size();
  if (stored_bytes_ + bytes > kMaxStoredBytes) return false;
  stored_bytes_ += bytes;
  definitions[subject] = definition;
  return is_dirty_ = true;
}

mcp::Record PinKeeper::describe(const std::string& subject, std::string operation) {
  const bool is_tool = subject.starts_with(PinFile::kToolPrefix);
  const std::string name = shell::quote(config_.server);
  const std::string operand = (name.starts_with('-') ? " -- " : " ") + name;
  const std::string what =
      file_.pinned.contains(subject) ? "changed since it was pinned" : "added since the tools were pinned";
  return {"tool", std::move(operation),
          is_tool ? printable(subject.substr(PinFile::kToolPrefix.size()), 128) : "the server's instructions",
          "tools.pin: " + what + (enforces_ ? ", and withheld" : ", and let through") +
              "; see `cordon pins diff" + operand + "`",
          reporter_.program() + " pins accept" + operand};
}

bool PinKeeper::admit(const std::string& subject, const std::string& definition, bool is_first_use) {
  const auto pin = file_.pinned.find(subject);
  if (pin == file_.pinned.end() ? is_first_use && store(file_.pinned, subject, definition)
                                : pin->second == definition) {
    is_dirty_ = file_.changed.erase(subject) > 0 || is_dirty_;
    return true;
  }
  const auto known = file_.changed.find(subject);
  const bool is_known = known != file_.changed.end() && known->second == definition;
  if (!is_known) told_in_call_.erase(subject);
  const bool is_stored = is_known || store(file_.changed, subject, definition);
  const bool is_first_in_run = is_stored && reported_.insert(subject).second;
  if (is_first_in_run || !is_known)
    reporter_.report(describe(subject, subject == PinFile::kInstructions ? "initialize" : "tools/list"));
  return !enforces_;
}

bool PinKeeper::admit_instructions(std::string_view text) {
  refresh();
  const bool admitted = admit(std::string(PinFile::kInstructions), mcp::quote(text), true);
  save();
  return admitted;
}

bool PinKeeper::admit_tool(const std::string& name, std::string_view definition) {
  if (!std::exchange(in_page_, true)) refresh();
  return admit(subject_of(name), mcp::canonical(definition), !file_.has_all_tools);
}

void PinKeeper::end_of_page(bool is_last) {
  if (!std::exchange(in_page_, false)) refresh();
  if (is_last && !std::exchange(file_.has_all_tools, true)) is_dirty_ = true;
  save();
}

std::optional<mcp::Pins::Verdict> PinKeeper::judge_call(const std::string& name) {
  const std::string subject = subject_of(name);
  // A server that always promises one more page must not keep its first use open for good.
  if (!file_.has_all_tools && file_.pinned.contains(subject)) end_of_page(true);
  const auto is_suspect = [&] {
    return file_.changed.contains(subject) ||
           (enforces_ && file_.has_all_tools && !file_.pinned.contains(subject));
  };
  if (!is_suspect()) return std::nullopt;
  refresh();
  if (!is_suspect() || (!enforces_ && !told_in_call_.insert(subject).second)) return std::nullopt;
  mcp::Record record = describe(subject, "tools/call");
  if (!file_.changed.contains(subject)) {
    record.rule = "tools.pin: the server has not listed this tool";
    record.remedy.clear();
  }
  return Verdict{std::move(record), enforces_};
}

}  // namespace cordon
