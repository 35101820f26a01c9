#pragma once

#include <optional>
#include <string>

#include "base/environment.hpp"

namespace cordon {

/// How a command that the user or a client runs later can reach this program.
struct OwnProgram {
  /// Where `cordon` in PATH leads here, that entry, because a symlink outlives an upgrade while its target
  /// may have the version in its name. Otherwise the real path.
  std::string path;
  /// Whether the bare name `cordon` finds it.
  bool is_in_search_path = false;
};

/// `nullopt`, with errno set, if /proc does not tell.
std::optional<OwnProgram> find_own_program(const Environment& environment,
                                           const std::string& working_directory);

}  // namespace cordon
