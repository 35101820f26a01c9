#pragma once

#include <map>
#include <string>
#include <vector>

#include "profiles/config.hpp"

namespace cordon {

/// The secrets of one start of a server: their values, and what the server gets in their place.
struct Masking {
  /// Reads the files and runs the commands of `config.secrets`. Throws an Error, which holds no value.
  /// What `earlier` has from a command or a pipe is used again.
  static Masking read(const Config& config, const Masking& earlier);
  /// For a machine where the inspector cannot start. `nullopt` unless only the catalog needs it.
  static std::optional<Masking> left_out(const Config& config);

  /// `policy` may be from a later `Config`.
  void add_to(Policy& policy) const;
  /// Gives `secrets` the hosts that they have in a later `Config`: none, for one that it lacks.
  /// With `may_add` false, each keeps only those that it has had all along.
  const std::vector<Secret>& follow_hosts(const Config& config, bool may_add);

  std::vector<Secret> secrets;
  /// To be set in the server's environment.
  Environment variables;
  /// The files that hold a value, and the text of those that are shown masked.
  std::map<std::string, std::optional<std::string>> files;
  /// Of the commands.
  std::vector<std::string> programs;
  /// What each command has printed, by its words, and what each pipe has held, by its path.
  std::map<std::vector<std::string>, std::string> outputs;
  std::vector<std::string> notices;
  std::vector<std::string> weakenings;
};

}  // namespace cordon
