#include "gateway/launch/registry/formats.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace cordon {
namespace {

std::string_view without_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::vector<std::string_view> lines_of(std::string_view text) {
  auto lines = split(without_mark(text), "\r\n");
  std::erase_if(lines, [](std::string_view line) {
    line = trim(line);
    return line.empty() || line.starts_with('#') || line.starts_with(';');
  });
  return lines;
}

std::string npmrc_word(std::string_view text) {
  text = trim(text);
  if (text.size() > 1 && text.front() == text.back() && (text.front() == '"' || text.front() == '\''))
    return std::string(text.substr(1, text.size() - 2));
  return std::string(trim(text.substr(0, text.find_first_of(";#"))));
}

class TomlReader {
 public:
  explicit TomlReader(std::string_view text) : rest_(text) {}

  ConfigEntries read() && {
    std::string prefix;
    int table = 0;
    while (skip_blanks()) {
      if (take('[')) {
        take('[');
        prefix = key() + ".";
        table = ++tables_;
      } else {
        read_pair(prefix, table, 0);
      }
      take_until("\n");
    }
    return std::move(entries_);
  }

 private:
  static constexpr int kMaxDepth = 16;

  std::string_view take_until(std::string_view ends) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// Whether anything is left.
  bool skip_blanks() {
    for (;;) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
      if (!rest_.starts_with('#')) return !rest_.empty();
      take_until("\n");
    }
  }

  bool take(char sign) {
    if (!skip_blanks() || !rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// A string, with its escapes as they are written, or a bare word.
  std::string word(std::string_view ends) {
    skip_blanks();
    if (!rest_.starts_with('"') && !rest_.starts_with('\'')) return std::string(trim(take_until(ends)));
    const std::string_view quote = rest_.substr(0, rest_.starts_with(std::string(3, rest_[0])) ? 3 : 1);
    size_t end = quote.size();
    while (end < rest_.size() && !rest_.substr(end).starts_with(quote))
      end += rest_[end] == '\\' && quote[0] == '"' ? 2 : 1;
    std::string text(rest_.substr(quote.size(), end - quote.size()));
    rest_.remove_prefix(std::min(end + quote.size(), rest_.size()));
    return text;
  }

  std::string key() {
    std::string name = word(".=]}\n");
    while (take('.')) name += "." + word(".=]}\n");
    return name;
  }

  void read_pair(const std::string& prefix, int table, int depth) {
    const std::string name = prefix + key();
    if (take('=')) read_value(name, table, depth);
  }

  void read_value(const std::string& name, int table, int depth) {
    if (depth > kMaxDepth) return;
    if (take('[')) {
      for (bool more = true; more && !take(']'); more = take(',') || rest_.starts_with(']'))
        read_value(name, table, depth + 1);
    } else if (take('{')) {
      const int inner = ++tables_;
      for (bool more = true; more && !take('}'); more = take(',') || rest_.starts_with('}'))
        read_pair(name + ".", inner, depth + 1);
    } else {
      entries_.push_back({name, word(",]}#\n"), table});
    }
  }

  std::string_view rest_;
  ConfigEntries entries_;
  int tables_ = 0;
};

}  // namespace

ConfigEntries read_npmrc(std::string_view text) {
  ConfigEntries entries;
  for (const std::string_view line : lines_of(text)) {
    if (line.starts_with('[')) break;  // What follows belongs to a section, which npm does not use.
    const size_t equals = line.find('=');
    entries.push_back(
        {npmrc_word(line.substr(0, equals)), equals == npos ? "true" : npmrc_word(line.substr(equals + 1))});
  }
  return entries;
}

ConfigEntries read_pip_conf(std::string_view text) {
  ConfigEntries entries;
  std::string section;
  size_t key_indent = npos;
  for (const std::string_view line : lines_of(text)) {
    const size_t indent = line.find_first_not_of(" \t");
    const size_t separator = line.find_first_of("=:");
    if (key_indent != npos && indent > key_indent) {
      entries.back().value.append(" ").append(trim(line));
    } else if (line[indent] == '[') {
      section = std::string(line.substr(indent + 1, line.find(']') - indent - 1)) + ".";
      key_indent = npos;
    } else if (separator != npos) {
      std::string key = to_lower(trim(line.substr(0, separator)));
      std::replace(key.begin(), key.end(), '_', '-');
      entries.push_back({section + key, std::string(trim(line.substr(separator + 1)))});
      key_indent = indent;
    }
  }
  return entries;
}

ConfigEntries read_toml(std::string_view text) {
  return TomlReader(without_mark(text)).read();
}

}  // namespace cordon
