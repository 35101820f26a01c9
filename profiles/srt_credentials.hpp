// srt's `credentials` and `filesystem.disabled`, in Cordon's own terms.
#pragma once

#include <string_view>
#include <vector>

#include "profiles/secret_rules.hpp"

namespace cordon {

// These throw an Error for a bad entry of `credentials.envVars` or `credentials.files`.
void require_variable_credential(std::string_view entry);
void require_file_credential(std::string_view entry);

/// Changes the file rules in `config.settings` as those keys say.
void apply_srt_file_keys(Config& config);
/// The entries that mask. It takes the variables that are denied out of `config.environment`.
std::vector<SecretRule> rules_of_credentials(Config& config);

}  // namespace cordon
