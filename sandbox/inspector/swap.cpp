#include "sandbox/inspector/swap.hpp"

#include <algorithm>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "sandbox/inspector/encodings.hpp"

namespace cordon::inspector {
namespace {

/// Past this, a request with many placeholders is reported no further.
constexpr size_t kMaxReportsPerRequest = 8;

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

/// How much of the end of `text` is a proper prefix of `word`.
size_t overlap(std::string_view text, std::string_view word) {
  size_t size = std::min(text.size(), word.size() - 1);
  while (size > 0 && !text.ends_with(word.substr(0, size))) --size;
  return size;
}

}  // namespace

std::string Swap::encoded(const std::string& value, Encoding encoding) {
  if (encoding == Encoding::percent) return percent_encoded(value);
  return encoding == Encoding::json ? json_escaped(value) : value;
}

std::string Swap::rule_against(size_t secret, RequestPart part, std::string_view field) const {
  const std::string start = "the secret " + secrets_[secret].name;
  if (uses_[secret] == SecretUse::other_host) return start + " is not for this host";
  if (uses_[secret] == SecretUse::clear_text) return start + " is never sent in clear text";
  if (may_swap_in(secrets_[secret].places, part, field)) return {};
  constexpr size_t kMaxShown = 64;
  const std::string place =
      std::string(name_of(part)) + (field.empty() ? "" : ":") + std::string(field.substr(0, kMaxShown));
  return start + " goes only where credentials do, and its \"in\" lacks \"" + place + "\"";
}

std::string Swap::in_text(std::string_view text, RequestPart part, std::string_view field,
                          Encoding encoding) {
  std::string swapped(text);
  for (size_t i = 0; i < secrets_.size(); ++i) {
    const MaskedSecret& secret = secrets_[i];
    if (!contains(text, secret.placeholder)) continue;
    std::string rule = rule_against(i, part, field);
    if (rule.empty() && encoding == Encoding::header && has_control_character(secret.value))
      rule = "the secret " + secret.name + " has a control character, which no header can hold";
    if (rule.empty()) {
      swapped = replace_all(swapped, secret.placeholder, encoded(secret.value, encoding));
      may_carry_secret_ = true;
    } else if (reported_.size() < kMaxReportsPerRequest && reported_.insert(rule).second) {
      on_refusal_(rule);
    }
  }
  return swapped;
}

std::string Swap::in_field(const std::string& name, const std::string& value) {
  constexpr std::string_view kBasic = "Basic ";
  std::string swapped = in_text(value, RequestPart::header, name, Encoding::header);
  if (swapped != value || !equals_ignoring_case(value.substr(0, kBasic.size()), kBasic)) return swapped;
  const std::string login = base64_decoded(value.substr(kBasic.size())).value_or("");
  swapped = in_text(login, RequestPart::header, name, Encoding::none);
  return swapped == login ? value : value.substr(0, kBasic.size()) + base64_encoded(swapped);
}

std::string Swap::in_target(std::string_view target) {
  size_t end = std::min(target.find('?'), target.size());
  std::string swapped = in_text(target.substr(0, end), RequestPart::path, "", Encoding::percent);
  while (end < target.size()) {
    swapped += target[end];
    const size_t start = end + 1;
    // Some hosts end a parameter at ";" too.
    end = std::min(target.find_first_of("&;", start), target.size());
    const std::string_view parameter = target.substr(start, end - start);
    // To the other hosts, what follows a ";" is still the value of the parameter before it.
    const bool is_named = target[start - 1] != ';' && contains(parameter, "=");
    const std::string_view name = is_named ? parameter.substr(0, parameter.find('=')) : "";
    swapped += in_text(name, RequestPart::query, "", Encoding::percent);
    swapped += in_text(parameter.substr(name.size()), RequestPart::query, name, Encoding::percent);
  }
  return swapped;
}

void Swap::in_head(http::Request& request) {
  if (secrets_.empty()) return;
  prepare_for_body(request);
  request.path = in_target(request.path);
  for (auto& [name, value] : request.head.fields) {
    // The fields that say where the request goes and ends have been checked as they are.
    if (!is_one_of(to_lower(name), "host content-length transfer-encoding connection"))
      value = in_field(name, value);
  }
}

void Swap::prepare_for_body(const http::Request& request) {
  is_body_compressed_ = !request.head.values("content-encoding").empty();
  if (is_body_compressed_ || (!request.chunked && request.content_length == 0)) return;
  const std::vector<std::string> type = request.head.list("content-type");
  if (!type.empty() && contains(type[0], "json")) body_encoding_ = Encoding::json;
  if (!type.empty() && type[0].starts_with("application/x-www-form-urlencoded"))
    body_encoding_ = Encoding::percent;
  for (size_t i = 0; i < secrets_.size(); ++i) {
    if (!rule_against(i, RequestPart::body, "").empty()) continue;
    may_carry_secret_ = true;
    may_change_length_ = may_change_length_ ||
                         encoded(secrets_[i].value, body_encoding_).size() != secrets_[i].placeholder.size();
  }
}

std::string Swap::in_body(std::string_view piece, bool is_last) {
  if (is_body_compressed_ || secrets_.empty()) return std::string(piece);
  held_ += piece;
  size_t end = held_.size();
  for (const MaskedSecret& secret : secrets_) {
    if (!is_last) end = std::min(end, held_.size() - overlap(held_, secret.placeholder));
  }
  // The end of a whole placeholder may look like the start of another.
  for (const MaskedSecret& secret : secrets_) {
    const size_t at = held_.find(secret.placeholder, end - std::min(end, secret.placeholder.size() - 1));
    if (at < end) end = at + secret.placeholder.size();
  }
  std::string swapped =
      in_text(std::string_view(held_).substr(0, end), RequestPart::body, "", body_encoding_);
  held_.erase(0, end);
  return swapped;
}

}  // namespace cordon::inspector
