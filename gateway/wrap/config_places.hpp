#pragma once

#include <string>
#include <vector>

#include "profiles/folders.hpp"

namespace cordon {

/// The clients' configs that exist and may hold servers, as absolute paths.
struct ConfigPlaces {
  /// Those in the working directory, except any that is also home-wide.
  std::vector<std::string> project;
  std::vector<std::string> home_wide;

  static ConfigPlaces find(const Folders& folders, const Environment& environment);
};

}  // namespace cordon
