#pragma once

#include <string>
#include <string_view>

#include "cordon/environment.hpp"

namespace cordon {

/// Gives `fallback` for a variable that is unset or empty.
std::string value_of(const Environment& environment, std::string_view name, std::string_view fallback = {});

}  // namespace cordon
