#pragma once

#include "sandbox/plan/rule_resolver.hpp"

namespace cordon {

/// Finds the `.env` files in the projects and grants that a private home shows, so that each gets a cover.
void search_env_files(ResolvedPolicy& resolved, const SurveyOptions& options);

}  // namespace cordon
