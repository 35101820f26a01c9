#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/plan/writable_folders.hpp"

namespace cordon {

struct ProgramSearch {
  std::string_view search_path;
  std::string_view working_directory;
  std::string_view home;
  /// A server may have planted a script or symlink in these, so only a known interpreter is accepted as its
  /// target.
  const WritableFolders& writable;
};

/// What must be readable for a program to start: itself, its interpreters, and the parts of their
/// installations that hold code. Settings and credentials that lie beside those are left out.
std::vector<std::string> installation_of(std::string_view name, const ProgramSearch& search);

}  // namespace cordon
