// The command that prints a secret, such as `gh auth token`. It runs outside the sandbox, with the user's
// rights.
#pragma once

#include <string>
#include <vector>

#include "profiles/config.hpp"

namespace cordon {

struct SecretCommand {
  /// Throws an Error if it is not found, or if the server could change its code.
  SecretCommand(std::vector<std::string> words, const Config& config);

  /// The program, and the files that its arguments name. The server must not change them.
  std::vector<std::string> files() const;
  /// What it prints. It starts in the root folder, and has no input. Throws an Error.
  std::string run() const;

 private:
  std::vector<std::string> words_;
  Environment environment_;
  std::string program_;
};

}  // namespace cordon
