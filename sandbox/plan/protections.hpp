#pragma once

// The write rules that Cordon adds by itself, so that nothing a server writes is run outside the sandbox.

#include "sandbox/plan/rule_resolver.hpp"

namespace cordon {

/// Protects the built-in names, also where a variable has moved them, except those that `lifted` has.
void protect_names(ResolvedPolicy& resolved, const std::vector<std::string>& lifted);

/// Protects the programs on PATH from a grant that takes in the home folder. A narrower grant was given with
/// its contents in mind, as when it holds a project's `.venv`, so that gets a warning instead.
void protect_programs(ResolvedPolicy& resolved, const std::string& command_search_path);

}  // namespace cordon
