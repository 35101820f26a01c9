#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/trace.hpp"
#include "cordon/policy.hpp"
#include "sandbox/policy/file_rules.hpp"

namespace cordon {

/// A real path at which the view of the host's tree may change.
struct Site {
  FileType type = FileType::missing;
  /// Stays in view even under one of the sandbox's own file systems.
  bool wanted = false;
  /// Needs its mount again when the host makes or replaces it.
  bool watched = false;
};

/// A policy as it meets the host's files at launch.
struct Survey {
  FileRules rules;
  std::map<std::string, Site> sites;
  /// Links on the way to granted paths, to be made again where a mount covers them.
  std::vector<Symlink> symlinks;
  std::vector<std::string> writable_roots;
  std::string working_directory;
  std::string temp_folder;
  /// What cannot be applied, in words for the user.
  std::vector<std::string> notices;
};

struct SurveyOptions {
  /// Programs that must start even if the home folder is hidden.
  std::vector<std::string> programs;
  std::string search_path;
  bool brokered = true;
  /// Called once, scan or not: other work for the time that ripgrep takes.
  std::function<void()> during_scan = nullptr;
};

Survey survey_host(const Policy& policy, const SurveyOptions& options);

}  // namespace cordon
