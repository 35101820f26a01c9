#include "gateway/cli/own_program.hpp"

#include "base/files.hpp"
#include "base/search_path.hpp"
#include "base/trace.hpp"

namespace cordon {

std::optional<OwnProgram> find_own_program(const Environment& environment,
                                           const std::string& working_directory) {
  const auto real = read_symlink("/proc/self/exe");
  if (!real) return std::nullopt;
  const auto found = find_program("cordon", value_of(environment, "PATH"), working_directory);
  if (found && trace_path(*found).real == *real) return OwnProgram{.path = *found, .is_in_search_path = true};
  return OwnProgram{.path = *real};
}

}  // namespace cordon
