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

struct Credentials {
  std::vector<SecretRule> masked;
  std::vector<std::string> denied_variables;
};
Credentials read_credentials(const Config& config);

}  // namespace cordon
