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
  const auto types = request.head.values("content-type");
  const std::string type = types.size() == 1 ? to_lower(trim(types[0].substr(0, types[0].find(';')))) : "";
  if (type == "application/json" || type.ends_with("+json")) body_encoding_ = Encoding::json;
  if (type == "application/x-www-form-urlencoded") body_encoding_ = Encoding::percent;
  for (size_t i = 0; i < secrets_.size(); ++i) {
    const MaskedSecret& secret = secrets_[i];
    const auto is_in_body = [](const std::string& place) {
      return place.starts_with(name_of(RequestPart::body));
    };
    may_change_length_ = may_change_length_ ||
                         (uses_[i] == SecretUse::swapped && std::ranges::any_of(secret.places, is_in_body) &&
                          encoded(secret.value, body_encoding_).size() != secret.placeholder.size());
  }
}

std::string_view Swap::field_that_follows(std::string_view before) const {
  // Takes `mark` off the end, with the white space that JSON allows before it.
  const auto take = [&](std::string_view mark) {
    const bool is_there = before.ends_with(mark);
    if (is_there) before = before.substr(0, before.size() - mark.size());
    before = before.substr(0, before.find_last_not_of(" \t\r\n") + 1);
    return is_there;
  };
  const bool is_json = body_encoding_ == Encoding::json;
  if (is_json ? !take("\"") || !take(":") || !take("\"") : body_encoding_ != Encoding::percent || !take("="))
    return {};
  const size_t start = before.rfind(is_json ? '"' : '&');
  if (start == npos) return {};
  const std::string_view name = before.substr(start + 1);
  before = before.substr(0, start + 1);
  // Inside a string, the name's first quote would have a backslash before it.
  return !is_json || (take("\"") && (take("{") || take(","))) ? name : "";
}

void Swap::remember_sent(std::string_view text) {
  constexpr size_t kEnough = 256;
  sent_tail_ += text.substr(text.size() - std::min(text.size(), kEnough));
  sent_tail_.erase(0, sent_tail_.size() - std::min(sent_tail_.size(), kEnough));
}

std::string Swap::in_body(std::string_view piece, bool is_last) {
  if (is_body_compressed_ || secrets_.empty()) return std::string(piece);
  held_ += piece;
  // Where each placeholder is next. A search is repeated only once that has been passed.
  std::vector<size_t> next;
  for (const MaskedSecret& secret : secrets_) next.push_back(held_.find(secret.placeholder));
  std::string swapped;
  size_t done = 0;
  const auto pass_to = [&](size_t end) {
    swapped.append(held_, done, end - done);
    remember_sent(std::string_view(held_).substr(done, end - done));
    done = end;
  };
  for (auto first = std::ranges::min_element(next); *first != npos; first = std::ranges::min_element(next)) {
    const std::string& placeholder = secrets_[static_cast<size_t>(first - next.begin())].placeholder;
    if (*first >= done) {
      pass_to(*first);
      swapped += in_text(placeholder, RequestPart::body, field_that_follows(sent_tail_), body_encoding_);
      remember_sent(placeholder);
      done += placeholder.size();
    }
    *first = held_.find(placeholder, done);
  }
  size_t undecided = 0;
  for (const MaskedSecret& secret : secrets_) {
    if (!is_last)
      undecided = std::max(undecided, overlap(std::string_view(held_).substr(done), secret.placeholder));
  }
  pass_to(held_.size() - undecided);
  held_.erase(0, done);
  return swapped;
}

}  // namespace cordon::inspector
