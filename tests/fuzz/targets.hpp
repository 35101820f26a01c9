#pragma once

// Each target takes any bytes, and throws when a parser breaks one of its promises on them.

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>

namespace cordon::fuzz {

using Check = void(std::string_view input);

Check check_framing;
Check check_session;
Check check_http;
Check check_packets;
Check check_host;
Check check_glob;
Check check_profile;
Check check_wrap;
Check check_registry;
Check check_resolver;
Check check_access_decision;
Check check_control;
Check check_git_config;
Check check_conversation;
Check check_swap;

struct Target {
  /// Also the name of its folder under corpus/.
  std::string_view name;
  Check* check;
};

inline constexpr auto kTargets = std::to_array<Target>({
    {"framing", check_framing},
    {"session", check_session},
    {"http", check_http},
    {"packets", check_packets},
    {"host", check_host},
    {"glob", check_glob},
    {"profile", check_profile},
    {"wrap", check_wrap},
    {"registry", check_registry},
    {"resolver", check_resolver},
    {"access", check_access_decision},
    {"control", check_control},
    {"git", check_git_config},
    {"conversation", check_conversation},
    {"swap", check_swap},
});

inline void require(bool holds, std::string_view promise, std::string_view detail = {}) {
  if (!holds) throw std::logic_error("broken promise: " + std::string(promise) + "\n" + std::string(detail));
}

/// Takes the first line off `input`, and gives it without its newline.
inline std::string_view take_line(std::string_view& input) {
  const std::string_view line = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(line.size() + 1, input.size()));
  return line;
}

}  // namespace cordon::fuzz
