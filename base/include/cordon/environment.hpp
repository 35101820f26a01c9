#pragma once

#include <functional>
#include <map>
#include <string>

namespace cordon {

using Environment = std::map<std::string, std::string, std::less<>>;

/// A copy of this process's variables.
Environment current_environment();

}  // namespace cordon
