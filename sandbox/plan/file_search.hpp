#pragma once

#include "sandbox/plan/rule_resolver.hpp"

namespace cordon {

/// Finds the existing files that read globs and protected names match, down to `depth` levels under each
/// grant, and adds them to `resolved.paths`. Where such a file is a symlink, its rule is extended to the
/// target. What git's settings name is protected too. Throws an Error if ripgrep fails.
void search_files(ResolvedPolicy& resolved, size_t depth, const SurveyOptions& options);

}  // namespace cordon
