#pragma once

#include <string>
#include <string_view>

#include "mcp/json_text.hpp"

namespace cordon::mcp {

/// The top level of one JSON-RPC message. The views point into its text and are empty for absent members.
struct Envelope {
  enum class Kind {
    request,
    notification,
    reply,
    batch,
    not_json,
    too_deep,
    /// Valid JSON that is not a JSON-RPC 2.0 message.
    other,
    /// It has duplicate or conflicting keys, so two parsers could read it differently.
    ambiguous,
  };

  Kind kind = Kind::other;
  std::string_view id = {};
  std::string method = {};
  std::string_view params = {};
  std::string_view result = {};
  std::string_view error = {};
  /// The members of `result` if there is one, and otherwise of `params`.
  Children body = {};

  bool is_message() const {
    return kind == Kind::request || kind == Kind::notification || kind == Kind::reply;
  }
};

Envelope read_envelope(std::string_view text);

/// A key as the most lenient parser reads it: unescaped, and without regard to letter case.
std::string fold_key(std::string_view quoted_key);

/// Equal for two spellings of one id ("a" and "\u0061", 1 and 1.0), and different for 0 and "0". After its
/// first letter, a number's key is its canonical text.
std::string id_key(std::string_view id);

}  // namespace cordon::mcp
