#pragma once

#include "sandbox/plan/rule_resolver.hpp"

namespace cordon {

/// Finds the existing files that read globs and protected names match, down to `depth` levels under each
/// grant, and adds them to `resolved.paths`. Where such a file is a symlink or a `.git` pointer file, its
/// rule is extended to the target. Throws an Error if ripgrep is needed and fails.
void search_files(ResolvedPolicy& resolved, size_t depth, const SurveyOptions& options);

}  // namespace cordon
