#pragma once

#include <string>

#include "gateway/launch/registry/lookup.hpp"

namespace cordon {

/// What npm or pnpm uses when the user has configured nothing.
struct LauncherDefaults {
  std::string registry;
  std::string global_npmrc;
};

/// Asks `program`, "npm" or "pnpm", and keeps the answer for later launches. Empty, with a notice, if none
/// can be had.
LauncherDefaults launcher_defaults(Lookup& lookup, const std::string& program);

}  // namespace cordon
