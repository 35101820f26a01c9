#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gateway/cli/options.hpp"
#include "profiles/grants.hpp"
#include "profiles/layers.hpp"

namespace cordon {

/// Whether PATH, or the working directory, has it.
bool is_program(const std::string& word);

/// The options that choose a policy, and the command that it is for.
class PolicyOptions {
 public:
  std::vector<Option> options();
  /// Takes the operands. Throws an Error that points to the help of `program`.
  void finish(const std::vector<std::string>& operands, const std::string& program);

  PolicyChoice choice;
  /// What is executed.
  std::vector<std::string> arguments;
  /// The command as the user sees it: for a shell string, its words.
  std::vector<std::string> words;

 private:
  std::map<GrantKind, std::vector<std::string>> granted_;
  std::vector<std::string> secrets_;
  std::string isolation_;
  bool private_home_ = false;
  bool asks_ = false;
};

class RunOptions {
 public:
  PolicyOptions policy;
  bool debug = false;
  bool mcp = false;
  bool raw = false;
  std::optional<int> control_fd;

  std::vector<Option> options();
  /// Throws an Error or AlreadyAnswered.
  void parse(const std::vector<std::string>& words);

 private:
  std::string control_fd_text_;
};

}  // namespace cordon
