#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cordon/events.hpp"
#include "gateway/report/grant_advice.hpp"
#include "gateway/report/sensitive_paths.hpp"
#include "profiles/config.hpp"
#include "sandbox/policy/path_pattern.hpp"

namespace cordon {

/// Works out the grants that would lift a refusal, and the command that adds them.
class Remedies {
 public:
  explicit Remedies(const Config& config) : config_(config) {}

  /// Empty where no grant would help, and for credential stores and protected paths.
  ProfileGrants grants_for(const Violation& violation);
  GrantAdvice advice_for(const Violation& violation);
  /// Empty without grants, and where the settings came through a pipe.
  std::string command_for(const ProfileGrants& grants);
  /// `cordon`, or this program's path where that name would not find it.
  const std::string& program();

 private:
  const SensitivePaths& sensitive();
  bool is_hidden_by_glob(const std::string& path);
  std::string folder_to_grant(const Violation& violation);

  const Config& config_;
  // Worked out on first use, because most runs have no violation.
  std::optional<SensitivePaths> sensitive_;
  std::optional<std::vector<PathPattern>> hiding_globs_;
  std::string program_;
};

}  // namespace cordon
