#pragma once

#include <set>

#include "base/file_version.hpp"
#include "gateway/pins/pin_file.hpp"
#include "gateway/report/reporter.hpp"
#include "mcp/session/host.hpp"

namespace cordon {

/// Holds a running server to its pins, and follows the file, which `cordon pins accept` may change.
class PinKeeper : public mcp::Pins {
 public:
  /// Throws an Error if the store is damaged.
  PinKeeper(const Config& config, Log& log, Reporter& reporter);

  bool admit_instructions(std::string_view text) override;
  bool admit_tool(const std::string& name, std::string_view definition) override;
  void end_of_page(bool is_last) override;
  std::optional<Verdict> judge_call(const std::string& name) override;

 private:
  bool admit(const std::string& subject, const std::string& definition, bool is_first_use);
  bool store(PinFile::Definitions& definitions, const std::string& subject, const std::string& definition);
  mcp::Record describe(const std::string& subject, std::string operation);
  void refresh();
  void save();

  const Config& config_;
  Log& log_;
  Reporter& reporter_;
  bool enforces_;
  std::string path_;
  FileVersion version_;
  PinFile file_;
  size_t stored_bytes_ = 0;
  bool is_dirty_ = false;
  bool is_damaged_ = false;
  bool in_page_ = false;
  /// The changes that this run has reported, and those that it has put in a call's reply.
  std::set<std::string> reported_;
  std::set<std::string> told_in_call_;
};

}  // namespace cordon
