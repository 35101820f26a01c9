#pragma once

#include "mcp/session/host.hpp"
#include "profiles/config.hpp"

namespace cordon {

inline mcp::SessionRules session_rules(const Config& config, mcp::Pins* pins) {
  const Settings& settings = config.settings;
  mcp::SessionRules rules;
  rules.server = config.server;
  rules.message_limit = settings.limits.message_bytes.value_or(rules.message_limit);
  if (const auto seconds = settings.limits.call_seconds.get())
    rules.call_limit = std::chrono::seconds(*seconds);
  rules.tools = {settings.tools.allow.values(), settings.tools.deny.values(), settings.tools.ask.values()};
  rules.asks_about_hosts = settings.network.ask.value_or(false);
  rules.pins = pins;
  return rules;
}

}  // namespace cordon
