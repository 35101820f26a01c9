#include "sandbox/policy/secrets.hpp"

#include <sys/random.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/policy/network_rules.hpp"

namespace cordon {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::string_view kLowerCase = "abcdefghijklmnopqrstuvwxyz";
constexpr std::string_view kUpperCase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// They keep their places, as in a UUID. No client escapes them.
constexpr std::string_view kSeparators = "-_.";

size_t count_of(std::string_view text, std::string_view alphabet) {
  return static_cast<size_t>(std::ranges::count_if(text, [&](char c) { return alphabet.find(c) != npos; }));
}

/// As "ghp", "api03" and "CCIPAT" do, and a random group hardly ever does.
bool looks_like_label(std::string_view group) {
  constexpr size_t kMaxSize = 8;
  const size_t letters = std::max(count_of(group, kLowerCase), count_of(group, kUpperCase));
  const size_t digits = count_of(group, kDecimalDigits);
  const bool is_hex = group.size() > 2 && count_of(group, "0123456789abcdefABCDEF") == group.size();
  return letters > 0 && digits <= 2 && letters + digits == group.size() && group.size() <= kMaxSize &&
         !is_hex;
}

/// The labels that say what kind of token it is, such as "github_pat_". Servers check them.
size_t prefix_size(std::string_view value) {
  constexpr size_t kMaxPrefix = 16;
  constexpr size_t kMinRest = 16;
  size_t size = 0;
  for (size_t end = value.find_first_of("-_"); end < kMaxPrefix; end = value.find_first_of("-_", size)) {
    const std::string_view rest = value.substr(end + 1);
    // In a passphrase, the words are the secret.
    const bool is_words = count_of(rest, kLowerCase) + count_of(rest, kSeparators) == rest.size() &&
                          count_of(rest, kSeparators) > 0;
    if (!looks_like_label(value.substr(size, end - size)) || rest.size() < kMinRest || is_words) break;
    size = end + 1;
  }
  return size;
}

std::string alphabet_of(std::string_view text) {
  constexpr size_t kHexLetters = 6;
  const bool is_hex = count_of(text, "0123456789abcdefABCDEF-") == text.size();
  std::string alphabet(count_of(text, kDecimalDigits) > 0 || is_hex ? kDecimalDigits : "");
  for (const std::string_view letters : {kLowerCase, kUpperCase}) {
    if (count_of(text, letters) > 0) alphabet += letters.substr(0, is_hex ? kHexLetters : npos);
  }
  return alphabet.empty() ? std::string(kLowerCase) : alphabet;
}

char draw_from(std::string_view alphabet) {
  unsigned bits = 0;
  check(getrandom(&bits, sizeof bits, 0), "draw a placeholder");
  return alphabet[bits % alphabet.size()];
}

/// Hosts store or publish some fields with such names, as S3 does with "x-amz-meta-key".
bool names_credential(std::string_view field) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"authorization", "authentication", "token", "key", "secret", "password", "credential", "auth"});
  const std::string name = to_lower(field);
  const auto words = split(name, "-_.");
  const auto is_credential = [&](std::string_view word) {
    return std::ranges::any_of(kWords, [&](std::string_view known) { return word.ends_with(known); });
  };
  const auto is_plain = [](std::string_view word) {
    return is_identifier(word) && !is_one_of(word, "meta idempotency");
  };
  return std::ranges::any_of(words, is_credential) && std::ranges::all_of(words, is_plain);
}

}  // namespace

std::string make_placeholder(std::string_view value) {
  const size_t prefix = prefix_size(value);
  const std::string_view rest = value.substr(prefix);
  const std::string alphabet = alphabet_of(rest);
  const bool keeps_separators = rest.size() - count_of(rest, kSeparators) >= kMinDistinctSecret;
  std::string placeholder(value);
  while (placeholder == value) {
    placeholder = value.substr(0, prefix);
    for (const char c : rest)
      placeholder += keeps_separators && kSeparators.find(c) != npos ? c : draw_from(alphabet);
    if (value.size() >= kMinDistinctSecret) continue;
    while (placeholder.size() < 2 * kMinDistinctSecret) placeholder += draw_from(alphabet);
  }
  return placeholder;
}

void require_secret_place(std::string_view place) {
  const size_t colon = place.find(':');
  if (colon == npos ? is_one_of(place, "header query path body")
                    : is_one_of(place.substr(0, colon), "header query body") && colon + 1 < place.size())
    return;
  throw Error(R"(expected "header", "query", "path" or "body", or one field, as in "header:NAME")");
}

void require_usable(const Secret& secret) {
  if (secret.value.empty()) throw Error("the secret " + secret.name + " is empty");
  if (secret.placeholder.empty() &&
      (secret.name.empty() || secret.name.find_first_of(std::string_view("=\0", 2)) != npos))
    throw Error("a secret needs a placeholder, or the name of a variable");
  if (!secret.placeholder.empty() &&
      (secret.placeholder.size() < kMinDistinctSecret ||
       contains(secret.placeholder, std::string_view("\0", 1)) ||
       (secret.value.size() >= kMinDistinctSecret && contains(secret.placeholder, secret.value))))
    throw Error("the placeholder of " + secret.name + " must come from make_placeholder");
  for (const std::string& place : secret.places) require_secret_place(place);
}

Command with_placeholders(Command command, std::vector<Secret>& secrets) {
  Environment variables;
  std::vector<const Secret*> distinct;
  for (Secret& secret : secrets) {
    if (secret.placeholder.empty())
      variables[secret.name] = secret.placeholder = make_placeholder(secret.value);
    if (secret.value.size() >= kMinDistinctSecret) distinct.push_back(&secret);
  }
  // One value may hold another.
  std::ranges::stable_sort(distinct, std::greater(),
                           [](const Secret* secret) { return secret->value.size(); });
  for (const Secret* secret : distinct) {
    for (auto& [name, value] : command.environment)
      value = replace_all(value, secret->value, secret->placeholder);
    for (size_t i = 1; i < command.arguments.size(); ++i)
      command.arguments[i] = replace_all(command.arguments[i], secret->value, secret->placeholder);
  }
  for (auto& [name, placeholder] : variables) command.environment[name] = std::move(placeholder);
  return command;
}

std::string_view name_of(RequestPart part) {
  return std::array{"header", "query", "path", "body"}.at(static_cast<size_t>(part));
}

bool may_swap_in(const std::vector<std::string>& places, RequestPart part, std::string_view field) {
  return std::ranges::any_of(places, [&](std::string_view place) {
    const size_t colon = place.find(':');
    if (place.substr(0, colon) != name_of(part)) return false;
    if (colon == npos)
      return part == RequestPart::path || part == RequestPart::body || names_credential(field);
    return (place.substr(colon) == ":*" && !field.empty()) ||
           equals_ignoring_case(place.substr(colon + 1), field);
  });
}

SecretUse use_of(const Secret& secret, const Destination& to, bool is_tls) {
  if (!is_listed(secret.hosts, to)) return SecretUse::other_host;
  return is_tls || is_listed(secret.clear_text_hosts, to) ? SecretUse::swapped : SecretUse::clear_text;
}

}  // namespace cordon
