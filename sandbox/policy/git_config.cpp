#include "sandbox/policy/git_config.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/path.hpp"
#include "base/search_path.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

class GitConfigParser {
 public:
  explicit GitConfigParser(std::string_view text) : rest_(text) {
    if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
  }

  std::vector<GitSetting> run() && {
    std::vector<GitSetting> settings;
    while (!rest_.empty()) {
      const char first = rest_.front();
      if (std::isalpha(static_cast<unsigned char>(first)) != 0) {
        std::string key = section_ + "." + to_lower(take_name());
        rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t")));
        if (take() == '=') settings.push_back({.key = std::move(key), .value = take_value()});
        continue;
      }
      take();
      if (first == '[') take_section();
      if (first == '#' || first == ';') skip_line();
    }
    return settings;
  }

 private:
  /// The end of the text counts as a line's end.
  char take() {
    if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
    if (rest_.empty()) return '\n';
    const char next = rest_.front();
    rest_.remove_prefix(1);
    return next;
  }

  void skip_line() { rest_.remove_prefix(std::min(rest_.size(), rest_.find('\n'))); }

  std::string_view take_name() {
    const auto* end = std::ranges::find_if(rest_, [](char c) {
      return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-' && c != '.';
    });
    const std::string_view name(rest_.begin(), end);
    rest_.remove_prefix(name.size());
    return name;
  }

  void take_section() {
    constexpr size_t kMaxLength = 4096;  // It is copied into each key.
    section_ = to_lower(take_name());
    bool is_quoted = false;
    for (char c = take(); c != '\n' && (is_quoted || c != ']'); c = take()) {
      if (c == '"') {
        is_quoted = !is_quoted;
        if (is_quoted) section_ += '.';
      } else if (is_quoted) {
        section_ += c == '\\' ? take() : c;
      }
    }
    section_.resize(std::min(section_.size(), kMaxLength));
  }

  std::string take_value() {
    std::string value;
    size_t length_without_spaces = 0;
    bool is_quoted = false;
    for (char c = take(); c != '\n'; c = take()) {
      if (!is_quoted && (c == '#' || c == ';')) {
        skip_line();
      } else if (!is_quoted && (c == ' ' || c == '\t' || c == '\r')) {
        if (!value.empty()) value += c;
      } else {
        if (c == '"') {
          is_quoted = !is_quoted;
        } else if (c != '\\') {
          value += c;
        } else if (c = take(); c != '\n') {
          value += c == 'n' ? '\n' : c == 't' ? '\t' : c == 'b' ? '\b' : c;
        }
        length_without_spaces = value.size();
      }
    }
    return value.substr(0, length_without_spaces);
  }

  std::string_view rest_;
  std::string section_;
};

/// By git's naming habits, so that settings which later versions add are caught too.
bool is_command_key(std::string_view section, std::string_view name) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"command",   "cmd",      "program", "hook",       "helper",      "driver",     "textconv",
       "clean",     "smudge",   "process", "editor",     "pager",       "askpass",    "gitproxy",
       "fsmonitor", "external", "filter",  "uploadpack", "receivepack", "smtpserver", "tunnel"});
  return section == "pager" || (name == "path" && section != "submodule") ||
         std::ranges::any_of(kEndings, [&](std::string_view ending) { return name.ends_with(ending); });
}

std::string without_known_prefix(std::string word) {
  for (const auto& [prefix, meaning] : {std::pair<std::string_view, std::string_view>{"$HOME/", "~/"},
                                        {"${HOME}/", "~/"},
                                        {"$PWD/", "./"},
                                        {"${PWD}/", "./"},
                                        {"$(git rev-parse --show-toplevel)/", "./"}}) {
    if (word.starts_with(prefix)) word.replace(0, prefix.size(), meaning);
  }
  return word;
}

void add_paths_in(std::string_view text, const std::string& key, std::vector<GitPath>& paths,
                  int nesting = 0) {
  constexpr int kMaxNesting = 3;
  using enum GitPath::Role;
  for (const shell::Command& command : shell::split(text)) {
    GitPath::Role next = program;
    bool is_interpreted = false;
    std::string_view option;
    for (const shell::Word& word : command) {
      if (word.is_assignment || word.text.empty()) continue;
      if (word.text.starts_with('-')) {
        option = word.text;
      } else if (is_interpreted && std::exchange(option, {}) == "-c") {
        if (nesting < kMaxNesting) add_paths_in(word.text, key, paths, nesting + 1);
      } else {
        // A program without a slash is looked for on PATH.
        if (next != program || is_interpreted || contains(word.text, "/")) {
          const bool is_subcommand = next == program && word.text.find_first_of("/.") == npos;
          paths.push_back(
              {.role = is_subcommand ? script : next, .path = without_known_prefix(word.text), .key = key});
        }
        const bool interprets = is_interpreter(name_of(word.text)) ||
                                (next == program && (word.text == "." || word.text == "source"));
        is_interpreted = is_interpreted || interprets;
        next = interprets ? program : is_interpreted ? script : argument;
      }
    }
  }
}

}  // namespace

std::vector<GitSetting> parse_git_config(std::string_view text) {
  return GitConfigParser(text).run();
}

std::vector<GitPath> paths_named_by(const GitSetting& setting) {
  const auto& [key, value] = setting;
  const std::string_view section = std::string_view(key).substr(0, key.find('.'));
  const std::string_view name = std::string_view(key).substr(key.rfind('.') + 1);
  if (value.empty()) return {};
  if (name == "path" && (section == "include" || section == "includeif"))
    return {{.role = GitPath::Role::include, .path = value, .key = key}};
  if (key == "core.hookspath" || key == "init.templatedir") {
    // Husky's hooks are in a folder `_`, and run the scripts beside it.
    const bool is_husky = value.ends_with("/_") || value.ends_with("/_/");
    const std::string path = is_husky ? value.substr(0, value.rfind("/_") + 1) : value;
    return {{.role = GitPath::Role::hooks, .path = path, .key = key}};
  }
  // In an alias, for one, "!" marks a shell command.
  const bool is_marked = value.starts_with('!');
  if (!is_marked && !is_command_key(section, name)) return {};
  std::vector<GitPath> paths;
  add_paths_in(std::string_view(value).substr(is_marked ? 1 : 0), key, paths);
  // Some of these are run without a shell, so a space is part of the path.
  if (!is_marked && contains(value, " ") && contains(value, "/"))
    paths.push_back({.role = GitPath::Role::argument, .path = value, .key = key});
  return paths;
}

}  // namespace cordon
