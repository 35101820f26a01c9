#include "profiles/secrets.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/url.hpp"
#include "sandbox/policy/parent_proxy.hpp"

namespace cordon {
namespace {

/// An entry of `env.deny` that goes by the value, for names such as DATABASE_URL.
constexpr std::string_view kUrlWithPassword = "<url with password>";

bool holds_url_with_password(std::string_view value) {
  const Url url = Url::parse(value, Url::Password::may_hold_query_marks);
  return url.scheme && (url.password() || contains(to_lower(value.substr(url.scheme->size())), "password="));
}

}  // namespace

std::vector<std::string> filter_environment(const Settings::Env& rules, Environment& environment) {
  const auto allowed = rules.allow.values();
  const auto denied = rules.deny.values();
  std::vector<std::string> withheld;
  std::erase_if(environment, [&](const auto& variable) {
    const auto matches = [&](const std::string& glob) {
      return glob == kUrlWithPassword ? holds_url_with_password(variable.second)
                                      : fnmatch(glob.c_str(), variable.first.c_str(), FNM_CASEFOLD) == 0;
    };
    // The sandbox replaces proxy variables, whatever the lists say.
    if (is_proxy_variable(variable.first) || std::none_of(denied.begin(), denied.end(), matches) ||
        std::any_of(allowed.begin(), allowed.end(), matches)) {
      return false;
    }
    withheld.push_back(variable.first);
    return true;
  });
  for (const auto& entry : rules.set.entries) environment[entry.name] = entry.value;
  return withheld;
}

bool holds_secret(std::string_view text) {
  return std::ranges::any_of(split(text, " \t\r\n"), [](std::string_view word) {
    const size_t at = word.rfind('@');
    return (at != std::string_view::npos && word.find(':') < at) || contains(word, "_auth") ||
           contains(word, "_password");
  });
}

}  // namespace cordon
