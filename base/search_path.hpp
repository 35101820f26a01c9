// Finds programs as a shell does.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cordon {

inline constexpr std::string_view kDefaultSearchPath = "/usr/local/bin:/usr/bin:/bin";

bool is_executable_file(const std::string& path);
/// Whether a program of this name runs the script that it is given.
bool is_interpreter(std::string_view name);

/// The file that execvp(3) would run, as an absolute path. Throws a SilentMount.
std::optional<std::string> find_program(std::string_view name, std::string_view search_path,
                                        std::string_view working_directory);

}  // namespace cordon
