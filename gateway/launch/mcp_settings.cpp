#include "gateway/launch/mcp_settings.hpp"

#include "base/text.hpp"

namespace cordon {

McpSettings McpSettings::from(const Settings& settings) {
  McpSettings found;
  if (!settings.tools.allow.entries.empty()) found.rules.emplace_back("tools.allow");
  if (!settings.tools.deny.entries.empty()) found.rules.emplace_back("tools.deny");
  if (!settings.tools.ask.entries.empty()) found.rules.emplace_back("tools.ask");
  if (settings.tools.pin.get() == PinMode::enforce) found.rules.emplace_back("tools.pin");
  if (settings.limits.call_seconds.get()) found.rules.emplace_back("limits.callSeconds");
  if (settings.limits.message_bytes.get()) found.rules.emplace_back("limits.messageBytes");

  if (settings.tools.pin.get() == PinMode::warn) found.features.emplace_back("tools.pin");
  if (settings.network.ask.value_or(false)) found.features.emplace_back("network.ask");
  if (settings.filesystem.ask.value_or(false)) found.features.emplace_back("filesystem.ask");
  const Settings::RequestRules& requests = settings.network.requests;
  if (!requests.ask_read.entries.empty() || !requests.ask_write.entries.empty())
    found.features.emplace_back("asking about requests");
  const Settings::ToolRights& rights = settings.tools.rights;
  if (!rights.allow_read.entries.empty() || !rights.allow_write.entries.empty() ||
      !rights.allowed_domains.entries.empty())
    found.features.emplace_back("tools.rights");
  if (settings.restart.max.value_or(0) > 0) found.features.emplace_back("restart.max");
  found.has_startup_hosts = !settings.network.startup_domains.entries.empty();
  return found;
}

McpNeed McpSettings::need() const {
  if (!rules.empty()) return McpNeed::required;
  return features.empty() && !has_startup_hosts ? McpNeed::none : McpNeed::wanted;
}

std::string McpSettings::plain_mode_notice() const {
  std::vector<std::string> keys = rules;
  keys.insert(keys.end(), features.begin(), features.end());
  std::vector<std::string> effects;
  if (!keys.empty())
    effects.push_back(join(keys, ", ") + (keys.size() == 1 ? " does" : " do") + " not apply");
  if (has_startup_hosts) effects.emplace_back("the hosts in network.startupDomains stay allowed");
  return effects.empty() ? "" : "this is not an MCP session, so " + join(effects, ", and ");
}

}  // namespace cordon
