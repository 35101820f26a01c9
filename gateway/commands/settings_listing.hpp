#pragma once

#include <string>
#include <vector>

#include "profiles/config.hpp"

namespace cordon {

/// Prints what `cordon explain` shows without `--path` and `--host`: each rule in force, with its layer.
void print_settings(const Config& config, const std::vector<std::string>& notices, bool as_json);

}  // namespace cordon
