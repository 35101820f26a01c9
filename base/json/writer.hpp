#pragma once

// Writes JSON text. Link `cordon::json` for it.

#include <concepts>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cordon::json {

/// `text` as a JSON string, with U+FFFD for bytes that are not UTF-8. Stored pins depend on the exact output.
std::string quote(std::string_view text);
/// Returns `text`, or throws an Error if `quote` would replace a part of it. For text that is read back.
std::string_view require_utf8(std::string_view text);

/// A JSON value, held as its text. A value made from nothing is absent: objects and arrays leave it out.
class Value {
 public:
  Value() = default;
  // Implicit, so that an object reads as `{{"name", name}, {"count", 3}}`.
  // NOLINTBEGIN(google-explicit-constructor)
  Value(std::string_view text) : text_(quote(text)) {}
  Value(const std::string& text) : text_(quote(text)) {}
  Value(const char* text) : text_(quote(text)) {}
  Value(const std::vector<std::string>& texts);
  template <std::integral Number>
  Value(Number number) {
    if constexpr (std::same_as<Number, bool>) {
      text_ = number ? "true" : "false";
    } else {
      text_ = std::to_string(number);
    }
  }
  template <typename Inner>
  Value(const std::optional<Inner>& inner) : Value(inner ? Value(*inner) : Value()) {}
  // NOLINTEND(google-explicit-constructor)

  /// For text that is JSON already. Empty text gives an absent value.
  static Value raw(std::string json_text) {
    Value value;
    value.text_ = std::move(json_text);
    return value;
  }

  bool is_absent() const { return text_.empty(); }
  /// Without white space, unless a raw part has some.
  const std::string& text() const { return text_; }
  /// One member or element on each line, indented by two spaces for each level.
  std::string indented() const;

 private:
  std::string text_;
};

struct Member {
  std::string_view key;
  Value value;
};

Value object(std::span<const Member> members);
inline Value object(std::initializer_list<Member> members) {
  return object(std::span(members.begin(), members.size()));
}
/// One object with the members of all these.
Value joined(std::initializer_list<Value> objects);
Value array(const std::vector<Value>& elements);
/// A string, or an absent value for empty text.
inline Value unless_empty(std::string_view text) {
  return text.empty() ? Value() : Value(text);
}

}  // namespace cordon::json
