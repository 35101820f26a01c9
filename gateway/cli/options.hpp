#pragma once

// Commands describe their options as data; only options.cpp includes CLI11, which is slow to compile.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace cordon {

struct Option {
  /// As "-s,--settings".
  std::string names;
  /// Empty for a flag.
  std::string value_name;
  std::string help;
  std::variant<bool*, std::string*, std::vector<std::string>*> target;
};

struct Syntax {
  /// As "cordon allow".
  std::string name;
  std::string operands;
  std::string summary;
  std::string example;
  std::vector<Option> options;
  /// For a command line that holds another command, whose options are not Cordon's.
  bool stops_at_first_operand = false;
  size_t most_operands = SIZE_MAX;
};

/// Thrown after `--help` or `--version` has been answered.
struct AlreadyAnswered {};

/// Fills in the options' targets and returns the operands. Throws an Error.
std::vector<std::string> parse_options(const Syntax& syntax, const std::vector<std::string>& words);

}  // namespace cordon
