#include "base/url.hpp"

#include "base/text.hpp"

namespace cordon {

Url Url::parse(std::string_view text, Password password) {
  Url url;
  if (const size_t end = text.find("://"); end != npos) {
    url.scheme = text.substr(0, end);
    text.remove_prefix(end + 3);
  }
  const std::string_view ends_search = password == Password::encoded                ? "/?#"
                                       : password == Password::may_hold_query_marks ? "/"
                                                                                    : "";
  if (const size_t at = text.rfind('@', text.find_first_of(ends_search)); at != npos) {
    url.user_info = text.substr(0, at);
    text.remove_prefix(at + 1);
  }
  url.host_and_port = text.substr(0, text.find_first_of("/?#"));
  url.rest = text.substr(url.host_and_port.size());
  return url;
}

bool Url::has_scheme(std::string_view name) const {
  return scheme && equals_ignoring_case(*scheme, name);
}

std::string_view Url::user() const {
  return user_info ? user_info->substr(0, user_info->find(':')) : "";
}

std::optional<std::string_view> Url::password() const {
  if (!user_info || !contains(*user_info, ":")) return std::nullopt;
  return user_info->substr(user().size() + 1);
}

std::string without_user_info(std::string_view url) {
  const Url parts = Url::parse(url, Url::Password::may_hold_query_marks);
  if (!parts.scheme) return std::string(url);
  return std::string(*parts.scheme).append("://").append(parts.host_and_port).append(parts.rest);
}

std::string percent_encoded(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_identifier({&c, 1}) || c == '-' || c == '.' || c == '~') {
      encoded += c;
    } else {
      encoded += {'%', kDigits[byte >> 4], kDigits[byte & 15]};
    }
  }
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte =
        text[i] == '%' && i + 2 < text.size() ? parse_unsigned(text.substr(i + 1, 2), 16) : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text[i];
    if (byte) i += 2;
  }
  return decoded;
}

}  // namespace cordon
