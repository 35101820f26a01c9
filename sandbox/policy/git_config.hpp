#pragma once

// Reads git's config format, to find the files that git would read more settings from, or run.

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

struct GitSetting {
  /// As in "filter.lfs.clean". All but the middle part is in lower case.
  std::string key;
  std::string value;

  bool operator==(const GitSetting&) const = default;
};

/// The settings that have a value, in order. Accepts any text: git refuses a file with an error in it, so
/// what is made of one does not matter.
std::vector<GitSetting> parse_git_config(std::string_view text);

struct GitPath {
  enum class Role {
    /// Relative to the config file's folder. The others are relative to the top of the working tree.
    include,
    hooks,
    program,
    /// A word after an interpreter. It counts if it is a file.
    script,
    /// Another word of a command. It counts if it is an executable file.
    argument,
  };

  Role role = Role::include;
  /// As written: absolute, relative, or from `~`.
  std::string path;
  /// The setting that names it.
  std::string key;
};

std::vector<GitPath> paths_named_by(const GitSetting& setting);

}  // namespace cordon
