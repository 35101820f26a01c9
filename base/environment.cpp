#include "base/environment.hpp"

#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"

namespace cordon {

namespace {

void add_variable(Environment& environment, std::string_view entry) {
  const size_t equals = entry.find('=');
  if (equals != npos) environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
}

}  // namespace

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) add_variable(environment, *entry);
  return environment;
}

Environment parent_environment() {
  const std::string entries = read_file("/proc/" + std::to_string(getppid()) + "/environ").value_or("");
  Environment environment;
  for (const std::string_view entry : split(entries, std::string_view("\0", 1)))
    add_variable(environment, entry);
  return environment;
}

std::string value_of(const Environment& environment, std::string_view name, std::string_view fallback) {
  const auto found = environment.find(name);
  return found == environment.end() || found->second.empty() ? std::string(fallback) : found->second;
}

}  // namespace cordon
