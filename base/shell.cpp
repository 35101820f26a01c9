#include "base/shell.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/text.hpp"

namespace cordon::shell {
namespace {

/// Longer ones come first, so that the first match is the whole operator.
constexpr auto kRedirections = std::to_array<std::string_view>(
    {"<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">"});
constexpr std::string_view kWordEnds = " \t\n|&;<>()";
/// Bounds the recursion into nested substitutions.
constexpr size_t kMaxDepth = 64;

bool is_among(char c, std::string_view characters) {
  return characters.find(c) != npos;
}

bool is_alphanumeric(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0;
}

bool starts_assignment(std::string_view text) {
  const auto* end = std::ranges::find_if(text, [](char c) { return !is_alphanumeric(c) && c != '_'; });
  const std::string_view rest(end, text.end());
  return end != text.begin() && !is_among(text[0], "0123456789") &&
         (rest.starts_with('=') || rest.starts_with("+="));
}

class Splitter {
 public:
  explicit Splitter(std::string_view script) : rest_(script) {}

  /// Reads to the end of the script or, inside a substitution, through its closing parenthesis.
  std::vector<Command> read_commands() {
    std::vector<Command> commands(1);
    for (size_t open_groups = 0; skip_blanks(), !rest_.empty();) {
      if (rest_[0] == '#') {
        take_until('\n');
      } else if (skip_redirection()) {
        continue;
      } else if (is_at_word()) {
        commands.back().push_back(read_word());
        // The patterns of a `case` end in ")", so the end of the substitution takes a full parser to find.
        if (depth_ > 0 && commands.back().back().text == "case") rest_ = {};
      } else {
        const char separator = take_one();
        if (separator == '\n') skip_here_documents();
        if (separator == ')' && open_groups == 0 && depth_ > 0) break;
        if (separator == ')' && open_groups > 0) --open_groups;
        if (separator == '(') ++open_groups;
        if (!commands.back().empty()) commands.emplace_back();
        if (commands.size() > 1) commands[commands.size() - 2].back().operators_after += separator;
      }
    }
    if (commands.back().empty()) commands.pop_back();
    return commands;
  }

 private:
  struct HereDocument {
    std::string delimiter;
    bool strips_tabs = false;
  };

  char take_one() {
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }

  bool take(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  std::string_view take_until(char end) {
    const std::string_view taken = rest_.substr(0, rest_.find(end));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_blanks() {
    while (take(" ") || take("\t") || take("\\\n")) {
    }
  }

  bool is_at_process_substitution() const { return rest_.starts_with("<(") || rest_.starts_with(">("); }

  bool is_at_word() const {
    return !rest_.empty() && (!is_among(rest_[0], kWordEnds) || is_at_process_substitution());
  }

  /// Skips the descriptor number, the operator and its target.
  bool skip_redirection() {
    const size_t digits = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    const std::string_view after = rest_.substr(digits);
    const auto* found =
        std::ranges::find_if(kRedirections, [&](std::string_view name) { return after.starts_with(name); });
    if (found == kRedirections.end() || (digits > 0 && after[0] == '&')) return false;
    if (found->size() == 1 && after.substr(1).starts_with('(')) return false;  // A process substitution.
    rest_ = after.substr(found->size());
    skip_blanks();
    Word target = read_word();
    if (*found == "<<" || *found == "<<-")
      here_documents_.push_back({.delimiter = std::move(target.text), .strips_tabs = *found == "<<-"});
    return true;
  }

  void skip_here_documents() {
    for (const HereDocument& document : std::exchange(here_documents_, {})) {
      for (bool has_ended = false; !has_ended && !rest_.empty(); take("\n")) {
        while (document.strips_tabs && take("\t")) {
        }
        has_ended = take_until('\n') == document.delimiter;
      }
    }
  }

  Word read_word() {
    Word word{.text = {}, .expansion = Expansion::none, .is_assignment = starts_assignment(rest_)};
    if (take("~")) {
      word.text = "~";
      word.expansion = !is_at_word() || rest_[0] == '/' ? Expansion::home : Expansion::unknown;
    }
    while (is_at_word()) {
      if (read_expansion(word, /*is_quoted=*/false) || take("\\\n")) continue;
      const char c = take_one();
      if (c == '\'') {
        word.text += take_until('\'');
        if (!take("'")) word.expansion = Expansion::unknown;
      } else if (c == '"') {
        read_double_quoted(word);
      } else if (c == '\\' && !rest_.empty()) {
        word.text += take_one();
      } else {
        // bash expands "~" after "=" and ":" in any word that looks like an assignment.
        if (is_among(c, "*?[{\\") || (c == '~' && word.is_assignment)) word.expansion = Expansion::unknown;
        word.text += c;
      }
    }
    return word;
  }

  void read_double_quoted(Word& word) {
    while (!rest_.empty()) {
      if (take("\"")) return;
      if (read_expansion(word, /*is_quoted=*/true) || take("\\\n")) continue;
      const char c = take_one();
      word.text += c == '\\' && !rest_.empty() && is_among(rest_[0], "$`\"\\") ? take_one() : c;
    }
    word.expansion = Expansion::unknown;
  }

  /// Copies a "$" or a whole substitution as it is written. Blanks and operators inside one end no word.
  bool read_expansion(Word& word, bool is_quoted) {
    if (!is_among(rest_[0], "$`") && (is_quoted || !is_at_process_substitution())) return false;
    const std::string_view start = rest_;
    if (++depth_ > kMaxDepth || rest_.starts_with("$\\\n")) {
      rest_ = {};  // The rest of the script becomes part of this word, so none of it passes for a literal.
    } else if (take("$(") || take("<(") || take(">(")) {
      // A newline in here does not start the here-documents of the outer command.
      auto outer = std::exchange(here_documents_, {});
      read_commands();
      here_documents_ = std::move(outer);
    } else if (take("${")) {
      skip_bracketed('}');
    } else if (take("$[")) {
      skip_bracketed(']');
    } else if (take("`")) {
      skip_escaped('`');
    } else if (!is_quoted && take("$'")) {
      skip_escaped('\'');
    } else if (!take("$$")) {
      take_one();
    }
    --depth_;
    word.text += start.substr(0, start.size() - rest_.size());
    word.expansion = Expansion::unknown;
    return true;
  }

  /// Skips through the next `end` that no backslash escapes.
  void skip_escaped(char end) {
    while (!rest_.empty()) {
      const char c = take_one();
      if (c == end) return;
      if (c == '\\' && !rest_.empty()) take_one();
    }
  }

  /// Skips through the `end` of a `${...}` or `$[...]`, which may hold quotes and further substitutions.
  void skip_bracketed(char end) {
    Word ignored;
    for (size_t open = 1; open > 0 && !rest_.empty();) {
      if (read_expansion(ignored, /*is_quoted=*/false)) continue;
      const char c = take_one();
      if (c == end) --open;
      if (c == '[' && end == ']') ++open;
      if (c == '\\' && !rest_.empty()) take_one();
      if (c == '"') read_double_quoted(ignored);
      if (c == '\'') {
        take_until('\'');
        take("'");
      }
    }
  }

  std::string_view rest_;
  /// How many substitutions are open.
  size_t depth_ = 0;
  /// Those whose bodies start after the next newline.
  std::vector<HereDocument> here_documents_;
};

}  // namespace

std::vector<Command> split(std::string_view script) {
  return Splitter(script).read_commands();
}

std::string quote(std::string_view text) {
  const auto is_plain = [](char c) { return is_alphanumeric(c) || is_among(c, "@%_+:,./-"); };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string{c};
  return quoted + "'";
}

}  // namespace cordon::shell
