#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cordon {

/// The parts of `scheme://user:password@host:port/path`, as views into the parsed text. Nothing is decoded or
/// validated.
struct Url {
  /// RFC 3986 wants "/", "?" and "#" in a password percent-encoded, and people often leave them as they are.
  enum class Password {
    encoded,
    may_hold_query_marks,  ///< "?" and "#"
    may_hold_anything,     ///< "/" too, so this is only for URLs that have no "@" in their path.
  };

  /// `nullopt` if the text has no "://".
  std::optional<std::string_view> scheme;
  /// What stands before "@". `nullopt` if there is no "@".
  std::optional<std::string_view> user_info;
  std::string_view host_and_port;
  /// The path, query and fragment.
  std::string_view rest;

  static Url parse(std::string_view text, Password password = Password::encoded);

  bool has_scheme(std::string_view name) const;
  std::string_view user() const;
  std::optional<std::string_view> password() const;
};

/// `url` without its user name and password. Text that has no scheme is returned as it is.
std::string without_user_info(std::string_view url);

std::string percent_decoded(std::string_view text);
/// Escapes all but RFC 3986's unreserved characters.
std::string percent_encoded(std::string_view text);

}  // namespace cordon
