#include "gateway/cli/own_program.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/search_path.hpp"
#include "base/trace.hpp"

namespace cordon {

std::optional<OwnProgram> find_own_program(const Environment& environment,
                                           const std::string& working_directory) {
  const auto real = read_symlink("/proc/self/exe");
  if (!real) return std::nullopt;
  const auto found = find_program("cordon", value_of(environment, "PATH"), working_directory);
  const Trace trace = found ? trace_path(*found) : Trace();
  // A server may be able to redirect a symlink in the project, such as one in `.venv/bin`.
  const bool is_in_project = !is_within(value_of(environment, "HOME"), working_directory) &&
                             std::ranges::any_of(trace.symlinks, [&](const Symlink& symlink) {
                               return is_within(symlink.path, working_directory);
                             });
  if (trace.real == *real && !is_in_project) return OwnProgram{.path = *found, .is_in_search_path = true};
  return OwnProgram{.path = *real};
}

}  // namespace cordon
