#pragma once

#include <string>
#include <vector>

#include "gateway/relay/mode.hpp"
#include "profiles/settings.hpp"

namespace cordon {

/// The settings in force that work only in MCP mode.
struct McpSettings {
  /// The keys that restrict what a client may ask for.
  std::vector<std::string> rules;
  /// The other keys, but for `network.startupDomains`.
  std::vector<std::string> features;
  bool has_startup_hosts = false;

  static McpSettings from(const Settings& settings);
  McpNeed need() const;
  /// What does not hold for a plain command. Empty if `need` is `none`.
  std::string plain_mode_notice() const;
};

}  // namespace cordon
