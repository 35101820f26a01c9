#pragma once

// Reads and edits JSON in place, as text. No tree is built, so what is not edited keeps its bytes: key order,
// number spelling, integers of any size, and the lone surrogates that JavaScript writes for a truncated
// string.

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cordon::mcp {

inline constexpr size_t kMaxDepth = 1024;
inline constexpr std::string_view kJsonSpace = " \t\r\n";

enum class JsonCheck { valid, invalid, too_deep };

/// `key` is still quoted, and empty for an array's element.
using ChildVisitor = std::function<void(std::string_view key, std::string_view value)>;

/// Checks `text` against RFC 8259, except for its UTF-8, and visits the children of the outermost value.
/// `visit_inner` gets the children of each of those, before `visit` gets the child itself.
JsonCheck scan_json(std::string_view text, const ChildVisitor& visit,
                    const ChildVisitor& visit_inner = nullptr);

/// A value's children, cached by the scan that validated it. If they are few, a visit needs no second scan.
struct Children {
  std::string_view parent;
  std::array<std::pair<std::string_view, std::string_view>, 8> first;
  size_t count = 0;

  void add(std::string_view key, std::string_view value);
  void visit(const ChildVisitor& visitor) const;
  /// Like `member(parent, key)`.
  std::string_view find(std::string_view key) const;
};

/// The first character of the value, which tells its type; 0 for no text.
char json_type(std::string_view text);

// The functions below take text that `scan_json` has accepted, or empty text for an absent value.

/// Empty if there is none. With duplicate keys the last wins, as in JavaScript and Python.
std::string_view member(std::string_view object, std::string_view key);
std::vector<std::string_view> elements(std::string_view array);
std::optional<std::string> string_value(std::string_view text);
bool key_is(std::string_view quoted_key, std::string_view name);

/// These two replace or add, and remove, a member. Anything but an object counts as `{}`.
std::string with_member(std::string_view object, std::string_view key, std::string_view value);
std::string without_member(std::string_view object, std::string_view key);
/// Adds an element at the end. Anything but an array counts as `[]`.
std::string with_element(std::string_view array, std::string_view value);

}  // namespace cordon::mcp
