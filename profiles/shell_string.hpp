#pragma once

// What a shell string, as given to `-c`, says for certain about the server that it starts.

#include <string>
#include <vector>

#include "base/environment.hpp"
#include "profiles/folders.hpp"
#include "profiles/invocation.hpp"

namespace cordon {

/// The words that name the server: those of the first command. After a command that only prepares the shell,
/// as in `cd app && node server.js data`, the next one's count too.
std::vector<std::string> identifying_words(const std::string& script);

/// Sets `arguments` and `directory` to those of the script's first command that is no preparation. Leaves out
/// what only the shell will know.
void take_shell_arguments(const std::string& script, const Folders& folders, const Environment& environment,
                          Invocation& invocation);

}  // namespace cordon
