#pragma once

// The words of a shell script, by the POSIX rules and bash's additions. Nothing is expanded or run.

#include <string>
#include <string_view>
#include <vector>

namespace cordon::shell {

/// What the shell still does to a word before the program gets it.
enum class Expansion {
  /// Nothing: the program gets `text`. That includes a quoted "~".
  none,
  /// It replaces the leading "~" of "~" or "~/..." by the home folder. The rest is literal.
  home,
  /// Only the shell knows the result: a variable, a substitution, a glob, braces, "~user" or an open quote.
  unknown,
};

struct Word {
  /// Without quotes and escapes. Variables, substitutions and globs stay as they are written.
  std::string text;
  Expansion expansion = Expansion::none;
  /// Has the form NAME=value, with NAME unquoted.
  bool is_assignment = false;
  /// In a command's last word: the operators and newlines up to the next command, such as "&&" or ");".
  std::string operators_after = {};

  /// The text of such a word may serve as a label, but never as a path: no grant may come from it.
  bool needs_shell() const { return expansion == Expansion::unknown; }
};

/// A simple command, without its redirections. Reserved words such as `if` count as ordinary words.
using Command = std::vector<Word>;

/// The script's simple commands, in order; none is empty. Accepts any text.
std::vector<Command> split(std::string_view script);

/// `text` as one literal word.
std::string quote(std::string_view text);

}  // namespace cordon::shell
