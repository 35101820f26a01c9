#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace cordon::mcp {

/// What the other side gets of one message: the same bytes, a replacement, or nothing.
class Forwarding {
 public:
  static Forwarding unchanged() { return {true, {}}; }
  static Forwarding dropped() { return {false, {}}; }
  /// An empty `text` drops the message.
  static Forwarding replaced(std::string text) { return {false, std::move(text)}; }

  bool is_unchanged() const { return is_unchanged_; }
  /// Empty if the message is dropped.
  std::string_view text(std::string_view original) const { return is_unchanged_ ? original : replacement_; }
  std::string take_replacement() { return std::move(replacement_); }

 private:
  Forwarding(bool is_unchanged, std::string replacement)
      : is_unchanged_(is_unchanged), replacement_(std::move(replacement)) {}

  bool is_unchanged_;
  std::string replacement_;
};

}  // namespace cordon::mcp
