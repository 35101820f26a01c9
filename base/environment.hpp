#pragma once

#include <string>
#include <string_view>

#include "cordon/environment.hpp"

namespace cordon {

/// The variables that the parent process was started with, or none if they cannot be read. Many MCP clients
/// pass on only a few, so this is where the others show. Use them to deny, and never to grant.
Environment parent_environment();

/// Gives `fallback` for a variable that is unset or empty.
std::string value_of(const Environment& environment, std::string_view name, std::string_view fallback = {});

}  // namespace cordon
