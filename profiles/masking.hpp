#pragma once

#include <map>
#include <string>
#include <vector>

#include "profiles/config.hpp"

namespace cordon {

/// The secrets of one start of a server: their values, and what the server gets in their place.
struct Masking {
  /// Reads the files and runs the commands of `config.secrets`. Throws an Error, which holds no value.
  static Masking read(const Config& config);
  /// For a machine where the inspector cannot start. `nullopt` unless only the catalog needs it.
  static std::optional<Masking> left_out(const Config& config);

  /// `policy` may be from a later `Config`.
  void add_to(Policy& policy) const;
  /// `secrets` with the hosts that a later `Config` gives them: none, for one that it lacks.
  std::vector<Secret> with_hosts_of(const Config& config) const;

  std::vector<Secret> secrets;
  /// To be set in the server's environment.
  Environment variables;
  /// The files that hold a value, and the text of those that are shown masked.
  std::map<std::string, std::optional<std::string>> files;
  /// Of the commands.
  std::vector<std::string> programs;
  std::vector<std::string> notices;
  std::vector<std::string> weakenings;
};

}  // namespace cordon
