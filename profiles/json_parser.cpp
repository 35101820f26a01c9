// nlohmann/json gives no offsets, and refuses some of what clients write, such as half of a surrogate pair.

#include "profiles/json_parser.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <unordered_set>

#include "base/error.hpp"
#include "base/json/utf8.hpp"
#include "base/json/writer.hpp"
#include "base/text.hpp"
#include "profiles/input_limits.hpp"

namespace cordon {
namespace {

/// What VS Code takes for white space, beside JSON's own.
constexpr auto kOtherSpaces = std::to_array<std::string_view>(
    {"\v",     "\f",     "\u00a0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003",
     "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200a", "\u200b",
     "\u2028", "\u2029", "\u202f", "\u205f", "\u3000", "\ufeff"});

void append_code_point(std::string& text, unsigned point) {
  const unsigned following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr std::array<unsigned, 4> kLead{0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(kLead.at(following) | point >> (6 * following));
  for (unsigned i = following; i-- > 0;) text += static_cast<char>(0x80 | (point >> (6 * i) & 0x3f));
}

/// It keeps its own stack, so no depth of nesting can overflow the program's.
class JsonParser {
 public:
  JsonParser(std::string& text, const JsonDialect& dialect, const std::function<std::string(size_t)>& where)
      : start_(text.data()), end_(start_ + text.size()), at_(start_), dialect_(dialect), where_(where) {}

  JsonNode parse() && {
    skip_space();
    if (at_ == end_ && dialect_.is_lenient) return {};
    if (at_ == end_) reject(0, "the file is empty; write {} for one that sets nothing");
    open_.emplace_back().key_begin = offset();
    read_value();
    while (!closers_.empty()) read_next_child();
    skip_space();
    if (at_ != end_) reject(offset(), "text follows the end of the JSON");
    return std::move(open_.front());
  }

 private:
  using Type = JsonNode::Type;

  size_t offset() const { return static_cast<size_t>(at_ - start_); }
  std::string_view rest() const { return {at_, end_}; }
  /// Whether the value being read goes into the tree.
  bool is_building() const { return open_.size() > closers_.size(); }

  // The string's terminating NUL matches nothing, so most reads need no test for the end.
  bool take(char wanted) {
    if (*at_ != wanted) return false;
    ++at_;
    return true;
  }

  bool take(std::string_view word) {
    if (!rest().starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  [[noreturn]] void reject(size_t at, const std::string& reason) const {
    throw Error(where_(at) + ": " + reason);
  }

  /// Quotes nothing of the text, which could be a password.
  [[noreturn]] void fail(std::string reason) const {
    if (rest().starts_with("\u201c") || rest().starts_with("\u201d") || *at_ == '\'')
      reason = "strings need straight double quotes";
    if (rest().starts_with("\u00a0")) reason = "this line has a no-break space";
    if (*at_ == '\0') reason = at_ == end_ ? "unexpected end of input" : "this line has a NUL character";
    reject(offset(), "not valid JSON: " + reason);
  }

  /// The length of a comment or of unusual white space, or 0.
  size_t filler_length() const {
    if (at_[0] == '/' && at_[1] == '/') return std::min(rest().find_first_of("\r\n"), rest().size());
    if (at_[0] == '/' && at_[1] == '*') {
      const size_t close = rest().find("*/", 2);
      if (close == npos) fail("a comment is not closed");
      return close + 2;
    }
    if (!dialect_.is_lenient || (*at_ > ' ' && *at_ <= '~')) return 0;
    for (const std::string_view space : kOtherSpaces) {
      if (rest().starts_with(space)) return space.size();
    }
    return 0;
  }

  void skip_space() {
    for (;;) {
      while (*at_ == ' ' || *at_ == '\n' || *at_ == '\t' || *at_ == '\r') ++at_;
      const size_t length = filler_length();
      if (length == 0) return;
      for (const char* end = at_ + length; at_ != end; ++at_) {
        if (*at_ != '\n' && *at_ != '\r') *at_ = ' ';
      }
    }
  }

  unsigned read_code_unit() {
    unsigned unit = 0;
    if (end_ - at_ < 4 || std::from_chars(at_, at_ + 4, unit, 16).ptr != at_ + 4)
      fail("\\u must be followed by four hex digits");
    at_ += 4;
    return unit;
  }

  unsigned read_escape() {
    if (!take('u')) {
      const size_t index = std::string_view("\"\\/bfnrt").find(*at_);
      if (index == npos) fail("a backslash in a string must be written \\\\");
      ++at_;
      return static_cast<unsigned char>("\"\\/\b\f\n\r\t"[index]);
    }
    const unsigned unit = read_code_unit();
    char* const after_unit = at_;
    if (unit >> 10 == 0x36 && take("\\u")) {
      const unsigned low = read_code_unit();
      if (low >> 10 == 0x37) return 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
    }
    at_ = after_unit;
    return unit;
  }

  /// Starts after the opening quote. A null `value` only checks the string.
  void read_string(std::string* value) {
    for (;;) {
      char* const plain = at_;
      while (static_cast<unsigned char>(*at_) >= ' ' && *at_ != '"' && *at_ != '\\') ++at_;
      if (value != nullptr) value->append(plain, at_);
      if (take('"')) break;
      if (!take('\\')) fail("a string is not closed, or has a control character");
      const unsigned point = read_escape();
      if (value != nullptr) append_code_point(*value, point);
    }
    if (value != nullptr && !dialect_.is_lenient && !json::is_utf8(*value))
      reject(offset(), "not valid JSON: a string is not UTF-8, or has half of a surrogate pair");
  }

  void read_digits() {
    if (*at_ < '0' || *at_ > '9') fail("expected a digit");
    while (*at_ >= '0' && *at_ <= '9') ++at_;
  }

  Type read_literal() {
    if (*at_ != '-' && (*at_ < '0' || *at_ > '9')) {
      if (take("true") || take("false")) return Type::boolean;
      if (!take("null")) fail("expected a value");
      return Type::null;
    }
    char* const number = at_;
    take('-');
    if (!take('0')) read_digits();
    if (take('.')) read_digits();
    if (take('e') || take('E')) {
      if (!take('+')) take('-');
      read_digits();
    }
    if (!dialect_.is_lenient && std::isinf(std::strtod(std::string(number, at_).c_str(), nullptr)))
      fail("a number is too large");
    return Type::number;
  }

  /// Reads a scalar, or the bracket that opens a container.
  void read_value() {
    JsonNode* const node = is_building() ? &open_.back() : nullptr;
    char* const begin = at_;
    if (node != nullptr) node->begin = offset();
    if (take('{') || take('[')) {
      if (node != nullptr) node->type = *begin == '{' ? Type::object : Type::array;
      closers_ += *begin == '{' ? '}' : ']';
      follows_value_ = false;
      return;
    }
    if (take('"')) {
      read_string(node != nullptr ? &node->text : nullptr);
      if (node != nullptr) node->type = Type::string;
    } else if (const Type type = read_literal(); node != nullptr) {
      node->type = type;
      node->text.assign(begin, at_);
    }
    finish_value();
  }

  void finish_value() {
    follows_value_ = true;
    if (!is_building()) return;
    open_.back().end = offset();
    if (open_.back().type == Type::object) settle_duplicates(open_.back().children);
    if (open_.size() == 1) return;
    open_[open_.size() - 2].children.push_back(std::move(open_.back()));
    open_.pop_back();
  }

  /// Reads the start of the innermost container's next child, or its closing bracket.
  void read_next_child() {
    const char closer = closers_.back();
    skip_space();
    if (follows_value_ && *at_ != closer) {
      if (!take(',')) fail(std::string("expected , or ") + closer);
      skip_space();
    }
    if (take(closer)) {
      closers_.pop_back();
      return finish_value();
    }
    JsonNode* const child = open_.size() == closers_.size() ? &open_.emplace_back() : nullptr;
    if (child != nullptr) child->key_begin = offset();
    if (closer == '}') {
      if (!take('"')) fail("expected a key in double quotes");
      read_string(child != nullptr ? &child->key : nullptr);
      skip_space();
      if (!take(':')) fail("expected : after a key");
      skip_space();
    }
    if (child != nullptr) keep_or_drop_child();
    read_value();
  }

  void keep_or_drop_child() {
    if (dialect_.is_wanted && !dialect_.is_wanted(std::span(open_).subspan(1))) return open_.pop_back();
    if (open_.size() > kJsonDepth.most) reject(offset(), kJsonDepth.complaint());
    if (++values_ > kJsonValues.most) reject(offset(), kJsonValues.complaint());
  }

  void settle_duplicates(std::vector<JsonNode>& members) const {
    if (members.size() < 2) return;
    std::unordered_set<std::string_view> keys(members.size());
    if (!dialect_.is_lenient) {
      for (const JsonNode& member : members) {
        if (!keys.insert(member.key).second)
          reject(member.key_begin, "duplicate key " + json::quote(member.key.substr(0, 200)));
      }
      return;
    }
    for (auto member = members.rbegin(); member != members.rend(); ++member) {
      if (!keys.insert(member->key).second) member->end = npos;
    }
    std::erase_if(members, [](const JsonNode& member) { return member.end == npos; });
  }

  char* start_;
  char* end_;
  char* at_;
  const JsonDialect& dialect_;
  const std::function<std::string(size_t)>& where_;
  /// The closing bracket of each open container.
  std::string closers_;
  /// The unfinished values that go into the tree, from the root down.
  std::vector<JsonNode> open_;
  bool follows_value_ = false;
  size_t values_ = 0;
};

}  // namespace

const JsonNode* JsonNode::find(std::string_view name) const {
  if (type != Type::object) return nullptr;
  const auto found = std::ranges::find(children, name, &JsonNode::key);
  return found == children.end() ? nullptr : &*found;
}

JsonNode parse_json(std::string& text, const JsonDialect& dialect,
                    const std::function<std::string(size_t)>& where) {
  return JsonParser(text, dialect, where).parse();
}

}  // namespace cordon
