#pragma once

#include <string>
#include <string_view>

#include "profiles/settings.hpp"

namespace cordon {

/// Reads and checks one profile, without those that it extends. Throws an Error that gives the origin, the
/// line and the key. `entries` is a running total, for profiles that share one limit.
Settings parse_profile(std::string_view bytes, const Origin& origin, size_t* entries = nullptr);

/// A profile's bytes. Throws an Error that names the file.
std::string read_profile_file(const std::string& path);
/// Reads and parses the file at an absolute path.
Settings load_profile(const std::string& path);

}  // namespace cordon
