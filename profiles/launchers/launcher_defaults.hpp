#pragma once

#include <string>

#include "profiles/launchers/lookup.hpp"

namespace cordon {

/// What npm or pnpm uses when the user has configured nothing.
struct LauncherDefaults {
  std::string registry;
  std::string global_npmrc;
};

enum class PackageManager { npm, pnpm };

/// Runs the package manager to ask it, and caches the answer. Empty, with a notice, if that fails.
LauncherDefaults launcher_defaults(Lookup& lookup, PackageManager manager);

}  // namespace cordon
