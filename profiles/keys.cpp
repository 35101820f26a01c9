#include "profiles/keys.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/policy/parent_proxy.hpp"
#include "sandbox/policy/path_pattern.hpp"
#include "sandbox/policy/protected_names.hpp"

namespace cordon {
namespace {

using enum Key::Shape;

void check_host(std::string_view value) {
  HostPattern::parse(value);
}

void check_range(std::string_view value) {
  AddressRange::parse(value);
}

void check_proxy(std::string_view value) {
  ProxyServer::parse(value);
}

void check_variable_name(std::string_view value) {
  if (value.empty() || contains(value, "="))
    throw Error("give a variable's name alone, or a glob such as \"AWS_*\"");
}

void check_pin_mode(std::string_view value) {
  if (value != "off" && value != "warn" && value != "enforce")
    throw Error(R"(expected "off", "warn" or "enforce")");
}

void check_default(std::string_view value) {
  if (value != "deny") throw Error(R"(Cordon has only "deny": what no rule grants is refused)");
}

constexpr Key ranged(std::string_view name, std::uint64_t least, std::uint64_t most,
                     Key::Shape shape = number) {
  return {name, shape, nullptr, least, most};
}

constexpr auto kKeys = std::to_array<Key>({
    {"$schema", text},
    ranged("formatVersion", 1, 1),
    {"description", text},
    {"extends", text_or_list},
    {"match", text_or_list},
    {"ignoreViolations", list_map},
    ranged("mandatoryDenySearchDepth", 1, 10),
    {"enableWeakerNestedSandbox", flag},
    {"enableWeakerNetworkIsolation", flag},
    {"allowNestedUserNamespaces", flag},

    {"filesystem", section},
    {"filesystem.denyRead", path_list, check_path_rule},
    {"filesystem.allowRead", path_list, check_path_rule},
    {"filesystem.allowWrite", path_list, check_path_rule},
    {"filesystem.denyWrite", path_list, check_path_rule},
    {"filesystem.allowProtected", list, check_allow_protected},
    {"filesystem.allowGitConfig", flag},
    {"filesystem.privateTmp", flag},

    {"network", section},
    {"network.allowedDomains", list, check_host},
    {"network.deniedDomains", list, check_host},
    {"network.startupDomains", list, check_host},
    {"network.deniedResolvedAddresses", list, check_range},
    {"network.allowUnixSockets", list, check_path_rule},
    {"network.allowAllUnixSockets", flag},
    {"network.allowLocalBinding", flag},
    {"network.proxyVariables", flag},
    {"network.ask", flag},
    ranged("network.publishPorts", 1, UINT16_MAX, number_list),
    ranged("network.httpProxyPort", 1, UINT16_MAX),
    ranged("network.socksProxyPort", 1, UINT16_MAX),
    {"network.parentProxy", section},
    {"network.parentProxy.http", text, check_proxy},
    {"network.parentProxy.https", text, check_proxy},
    {"network.parentProxy.noProxy", text},

    {"env", section},
    {"env.allow", list, check_variable_name},
    {"env.deny", list, check_variable_name},
    {"env.set", text_map},

    {"tools", section},
    {"tools.allow", list},
    {"tools.deny", list},
    {"tools.ask", list},
    {"tools.pin", text, check_pin_mode},

    {"restart", section},
    ranged("restart.max", 0, 1'000'000),

    {"limits", section},
    ranged("limits.callSeconds", 1, 1'000'000),
    ranged("limits.memoryMiB", 1, std::uint64_t{1} << 24),
    ranged("limits.processes", 1, 1'000'000),
    ranged("limits.openFiles", 4, std::uint64_t{1} << 30),
    ranged("limits.messageBytes", 1, std::uint64_t{1} << 32),

    {"default", text, check_default},
    {"filesystem.default", text, check_default},
    {"network.default", text, check_default},
    {"network.strictAllowlist", flag},

    {"allowAppleEvents", foreign},
    {"allowPty", foreign},
    {"bwrapPath", foreign},
    {"git", foreign},
    {"javaAgentJarPath", foreign},
    {"ripgrep", foreign},
    {"seccomp", foreign},
    {"socatPath", foreign},
    {"windows", foreign},
    {"network.allowMachLookup", foreign},
    {"network.deniedDomainReasons", foreign},
    {"network.allowLocalPorts", foreign},
    {"network.allowPlaintextHeaderSet", foreign},
    {"network.ambiguousRequestTarget", foreign},

    {"credentials", lacking},
    {"filesystem.disabled", lacking},
    {"network.filterRequest", lacking},
    {"network.mitmProxy", lacking},
    {"network.tlsTerminate", lacking},
    {"network.allowRead", lacking},
    {"network.allowWrite", lacking},
    {"network.askRead", lacking},
    {"network.askWrite", lacking},
    {"network.denyRead", lacking},
    {"network.denyWrite", lacking},
    {"network.ruleCallbacks", lacking},
    {"network.stripResponseHeaders", lacking},
    {"network.refuseOpaqueTunnels", lacking},
    {"network.requireHostMatch", lacking},
});

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replace = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replace, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

std::string last_part(std::string_view name) {
  return to_lower(name.substr(name.rfind('.') + 1));
}

std::string_view section_of(std::string_view name) {
  return name.substr(0, name.rfind('.') + 1);
}

}  // namespace

std::span<const Key> profile_keys() {
  return kKeys;
}

const Key* find_key(std::string_view name) {
  const auto* found =
      std::find_if(kKeys.begin(), kKeys.end(), [&](const Key& key) { return key.name == name; });
  return found == kKeys.end() ? nullptr : found;
}

std::string_view nearest_key(std::string_view name) {
  const std::string written = last_part(name);
  std::string_view nearest;
  // In half edits: a key in another section costs one more.
  size_t least = std::max<size_t>(written.size() + 1, 6);
  for (const Key& key : kKeys) {
    const size_t cost =
        2 * edit_distance(written, last_part(key.name)) + (section_of(key.name) == section_of(name) ? 0 : 1);
    if (cost < least && key.shape != foreign && key.shape != lacking) {
      least = cost;
      nearest = key.name;
    }
  }
  return nearest;
}

}  // namespace cordon
