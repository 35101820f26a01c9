#pragma once

#include <set>

#include "base/file_version.hpp"
#include "gateway/pins/pin_file.hpp"
#include "gateway/report/reporter.hpp"
#include "mcp/checks/pins.hpp"

namespace cordon {

/// Checks a running server against its pin file, and reloads the file when `cordon pins accept` changes it.
class PinKeeper : public mcp::Pins {
 public:
  /// Throws an Error if the store is damaged.
  /// `on_accepted` comes when a change has been accepted.
  PinKeeper(const Config& config, Log& log, Reporter& reporter, std::function<void()> on_accepted);

  /// For each start of the server, whose variables it notes.
  void begin_run();
  const std::string& path() const { return path_; }
  /// For when the file may have changed.
  void follow_file();

  bool admit_instructions(std::string_view text) override;
  bool admit_tool(const std::string& name, std::string_view definition) override;
  void begin_list() override;
  void end_of_page(bool is_last) override;
  std::optional<mcp::Record> check_call(const std::string& name) override;

 private:
  bool admit(const PinSubject& subject, const std::string& definition, bool is_first_use);
  bool try_pin(const std::string& key, const std::string& definition);
  /// Returns whether the file had this definition already.
  bool note_change(const std::string& key, const std::string& definition, bool is_repeat);
  mcp::Record describe(const PinSubject& subject, std::string operation);
  void finish_page(bool ends_first_use);
  void begin_page();
  void reload_if_changed();
  void save();

  const Config& config_;
  Log& log_;
  Reporter& reporter_;
  std::function<void()> on_accepted_;
  /// That of the running server, until its first list of tools.
  std::optional<Environment> environment_;
  bool enforces_;
  std::string path_;
  FileVersion version_;
  PinFile file_;
  /// What was pinned under `Config::released_name`.
  PinFile::Definitions released_pins_;
  size_t stored_bytes_ = 0;
  bool is_dirty_ = false;
  /// A damaged file is never overwritten.
  bool is_damaged_ = false;
  bool in_page_ = false;
  /// The server has promised another page.
  bool in_list_ = false;
  /// The tools that the current list has shown as changed. A later copy in that list cannot undo it.
  std::set<std::string> changed_in_list_;
  /// The changes that this run has reported, and those that it has put in a call's reply.
  std::set<std::string> reported_;
  std::set<std::string> warned_in_call_;
};

}  // namespace cordon
