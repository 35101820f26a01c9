#include "profiles/keys.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>
#include <vector>

#include "base/error.hpp"
#include "base/json/writer.hpp"
#include "base/text.hpp"
#include "profiles/extract.hpp"
#include "profiles/input_limits.hpp"
#include "profiles/request_settings.hpp"
#include "profiles/secret_rules.hpp"
#include "profiles/srt_credentials.hpp"
#include "profiles/variables.hpp"
#include "sandbox/policy/devices.hpp"
#include "sandbox/policy/parent_proxy.hpp"
#include "sandbox/policy/path_pattern.hpp"
#include "sandbox/policy/protected_names.hpp"
#include "sandbox/policy/secrets.hpp"

namespace cordon {
namespace {

template <typename Parsed>
void require_parsable(std::string_view text) {
  Parsed::parse(text);
}

void require_variable_name(std::string_view text) {
  if (text.empty() || contains(text, "="))
    throw Error("give a variable's name alone, or a glob such as \"AWS_*\"");
}

void require_publishable(std::string_view text) {
  constexpr int kMaxPorts = 256;  // Each takes two sockets.
  const PortRange ports = PortRange::parse(text);
  if (ports.text() != text) throw Error("write it as " + ports.text());
  if (ports.last - ports.first >= kMaxPorts)
    throw Error("a range may have " + std::to_string(kMaxPorts) + " ports at most");
}

void require_path_in_package(std::string_view text) {
  if (text.empty() || text.starts_with('/') || contains(text, ".."))
    throw Error("give a path inside the server's package");
}

void require_not_empty(std::string_view text) {
  if (text.empty()) throw Error("it is empty");
}

void require_deny(std::string_view text) {
  if (text != "deny") throw Error(R"(Cordon has only "deny": what no rule grants is refused)");
}

/// Binds a name to the field at `path`, whose type gives the shape.
template <auto... path>
constexpr Key row(std::string_view name, KeyTraits traits = {}) {
  return {.name = name, .shape = FieldAt<path...>::kShape, .member = kMember<path...>, .traits = traits};
}

template <KeyTraits::Needs needs>
constexpr Key needing(Key key) {
  key.needs = needs;
  return key;
}

template <KeyTraits::InProject use>
constexpr Key in_project(Key key) {
  key.in_project = use;
  return key;
}

constexpr KeyTraits denying(KeyTraits traits) {
  traits.denies = true;
  return traits;
}

constexpr auto kPinModes = std::to_array<std::string_view>({"off", "warn", "enforce"});
constexpr auto kIsolations = std::to_array<std::string_view>({"auto", "namespaces", "landlock"});
constexpr auto kOnlyDeny = std::to_array<std::string_view>({"deny"});

consteval auto make_key_table() {
  using enum Shape;
  using enum KeyTraits::Variables;
  using enum KeyTraits::Listing;
  using S = Settings;
  using Files = Settings::Filesystem;
  using Net = Settings::Network;
  using Proxy = Settings::ParentProxy;
  using Requests = Settings::RequestRules;
  using Tls = Settings::TlsTerminate;
  using Mitm = Settings::MitmProxy;

  constexpr KeyTraits kAboutProfile{.listing = omitted};
  constexpr KeyTraits kPath{.require_valid = require_path_rule, .variables = expanded_as_path};
  constexpr KeyTraits kHost{.require_valid = require_parsable<HostPattern>, .variables = expanded};
  constexpr KeyTraits kPort{.least = 1, .most = UINT16_MAX};
  constexpr KeyTraits kProxyUrl{.require_valid = require_parsable<ProxyServer>, .listing = proxy_location};
  constexpr KeyTraits kVariableName{.require_valid = require_variable_name};
  constexpr KeyTraits kFixedHost{.require_valid = require_parsable<HostPattern>};
  constexpr KeyTraits kFile{.require_valid = require_not_empty};
  constexpr KeyTraits kOnceRefused{.was_unsupported = true};
  constexpr KeyTraits kRequestGrant{.require_valid = require_request_grant, .was_unsupported = true};
  constexpr KeyTraits kRequestLimit{.require_valid = require_request_restriction, .was_unsupported = true};

  // A key without one of these needs a new process.
  constexpr auto live = needing<KeyTraits::Needs::nothing>;
  constexpr auto file_rule = needing<KeyTraits::Needs::new_file_rules>;
  constexpr auto inspected = needing<KeyTraits::Needs::new_inspector>;
  constexpr auto at_launch = needing<KeyTraits::Needs::new_launch>;
  // A key without one of these is refused in a project's policy.
  constexpr auto shared = in_project<KeyTraits::InProject::allowed>;
  constexpr auto limit = in_project<KeyTraits::InProject::restricts>;
  using Rights = Settings::ToolRights;
  // clang-format off
  return std::to_array<Key>({
    shared(live(row<&S::schema>("$schema", kAboutProfile))),
    shared(live(row<&S::format_version>("formatVersion",
        {.least = 1, .most = 1, .if_too_large = "this file is for a later release of Cordon"}))),
    shared(live(row<&S::description>("description", kAboutProfile))),
    file_rule(row<&S::extends>("extends", kAboutProfile)),
    live(row<&S::match>("match", kAboutProfile)),
    shared(live(row<&S::ignore_violations>("ignoreViolations", {.variables = expanded}))),
    row<&S::import_data>("importData", {.require_valid = require_path_in_package, .listing = omitted}),
    file_rule(row<&S::search_depth>("mandatoryDenySearchDepth", {.least = 1, .most = 10})),
    row<&S::enable_weaker_nested_sandbox>("enableWeakerNestedSandbox"),
    row<&S::enable_weaker_network_isolation>("enableWeakerNetworkIsolation"),
    row<&S::allow_nested_user_namespaces>("allowNestedUserNamespaces"),
    row<&S::isolation>("isolation", {.choices = kIsolations}),

    {"filesystem", section},
    limit(file_rule(row<&S::filesystem, &Files::deny_read>("filesystem.denyRead", denying(kPath)))),
    shared(file_rule(row<&S::filesystem, &Files::allow_read>("filesystem.allowRead", kPath))),
    shared(file_rule(row<&S::filesystem, &Files::allow_write>("filesystem.allowWrite", kPath))),
    limit(file_rule(row<&S::filesystem, &Files::deny_write>("filesystem.denyWrite", denying(kPath)))),
    file_rule(row<&S::filesystem, &Files::allow_protected>("filesystem.allowProtected",
        {.require_valid = require_allow_protected, .variables = expanded_as_path})),
    file_rule(row<&S::filesystem, &Files::allow_git_config>("filesystem.allowGitConfig")),
    limit(row<&S::filesystem, &Files::private_tmp>("filesystem.privateTmp")),
    limit(row<&S::filesystem, &Files::private_home>("filesystem.privateHome")),
    file_rule(row<&S::filesystem, &Files::private_home_shows>("filesystem.privateHomeShows", kPath)),
    limit(file_rule(row<&S::filesystem, &Files::hide_workspace>("filesystem.hideWorkspace"))),
    row<&S::filesystem, &Files::private_home_per_url>("filesystem.privateHomePerUrl"),
    row<&S::filesystem, &Files::allow_devices>("filesystem.allowDevices", {.require_valid = require_device_rule}),

    shared(row<&S::filesystem, &Files::ask>("filesystem.ask")),
    {"network", section},
    shared(live(row<&S::network, &Net::allowed_domains>("network.allowedDomains", kHost))),
    limit(live(row<&S::network, &Net::denied_domains>("network.deniedDomains", denying(kHost)))),
    shared(live(row<&S::network, &Net::startup_domains>("network.startupDomains", kHost))),
    limit(row<&S::network, &Net::denied_resolved_addresses>("network.deniedResolvedAddresses",
        {.require_valid = require_parsable<AddressRange>})),
    shared(file_rule(row<&S::network, &Net::allow_unix_sockets>("network.allowUnixSockets",
        {.require_valid = require_path_rule, .variables = expanded}))),
    row<&S::network, &Net::allow_all_unix_sockets>("network.allowAllUnixSockets"),
    row<&S::network, &Net::allow_local_binding>("network.allowLocalBinding"),
    row<&S::network, &Net::proxy_variables>("network.proxyVariables"),
    shared(row<&S::network, &Net::ask>("network.ask")),
    shared(live(row<&S::network, &Net::publish_ports>("network.publishPorts", {.require_valid = require_publishable}))),
    shared(row<&S::network, &Net::sign_in>("network.signIn")),
    row<&S::network, &Net::http_proxy_port>("network.httpProxyPort", kPort),
    row<&S::network, &Net::socks_proxy_port>("network.socksProxyPort", kPort),
    {"network.parentProxy", section},
    row<&S::network, &Net::parent_proxy, &Proxy::http>("network.parentProxy.http", kProxyUrl),
    row<&S::network, &Net::parent_proxy, &Proxy::https>("network.parentProxy.https", kProxyUrl),
    row<&S::network, &Net::parent_proxy, &Proxy::no_proxy>("network.parentProxy.noProxy"),
    inspected(row<&S::network, &Net::requests, &Requests::allow_read>("network.allowRead", kRequestGrant)),
    inspected(row<&S::network, &Net::requests, &Requests::allow_write>("network.allowWrite", kRequestGrant)),
    inspected(row<&S::network, &Net::requests, &Requests::ask_read>("network.askRead", kRequestLimit)),
    inspected(row<&S::network, &Net::requests, &Requests::ask_write>("network.askWrite", kRequestLimit)),
    limit(inspected(row<&S::network, &Net::requests, &Requests::deny_read>("network.denyRead", kRequestLimit))),
    limit(inspected(row<&S::network, &Net::requests, &Requests::deny_write>("network.denyWrite", kRequestLimit))),
    {"network.tlsTerminate", section, {}, kOnceRefused},
    inspected(row<&S::network, &Net::tls_terminate, &Tls::exclude_domains>("network.tlsTerminate.excludeDomains", kFixedHost)),
    inspected(row<&S::network, &Net::tls_terminate, &Tls::extra_ca_cert_paths>("network.tlsTerminate.extraCaCertPaths", kFile)),
    inspected(row<&S::network, &Net::tls_terminate, &Tls::ca_cert_path>("network.tlsTerminate.caCertPath", kFile)),
    inspected(row<&S::network, &Net::tls_terminate, &Tls::ca_key_path>("network.tlsTerminate.caKeyPath", kFile)),
    inspected(row<&S::network, &Net::tls_terminate, &Tls::max_tunnels>("network.tlsTerminate.maxTunnels", {.least = 1, .most = 65536})),
    inspected(row<&S::network, &Net::tls_terminate, &Tls::handshake_timeout_ms>("network.tlsTerminate.handshakeTimeoutMs",
        {.least = 100, .most = 600'000})),
    limit(inspected(row<&S::network, &Net::strip_response_headers>("network.stripResponseHeaders",
        {.require_valid = require_not_empty, .was_unsupported = true}))),
    limit(inspected(row<&S::network, &Net::refuse_opaque_tunnels>("network.refuseOpaqueTunnels", kOnceRefused))),
    limit(inspected(row<&S::network, &Net::require_host_match>("network.requireHostMatch", kOnceRefused))),
    {"network.mitmProxy", section, {}, kOnceRefused},
    inspected(row<&S::network, &Net::mitm_proxy, &Mitm::socket_path>("network.mitmProxy.socketPath", kFile)),
    inspected(row<&S::network, &Net::mitm_proxy, &Mitm::domains>("network.mitmProxy.domains", kFixedHost)),
    row<&S::network, &Net::denied_domain_reasons>("network.deniedDomainReasons",
        {.listing = omitted, .was_ignored = true}),

    shared(inspected(row<&S::secrets, &S::Secrets::names>("secrets", {.require_valid = require_secret_name, .may_be_secret = true}))),
    shared(inspected(row<&S::secrets, &S::Secrets::hosts>("secrets.*.hosts",
        {.require_valid = require_secret_host, .variables = expanded, .if_empty = kNoHost}))),
    inspected(row<&S::secrets, &S::Secrets::places>("secrets.*.in", {.require_valid = require_secret_place, .if_empty = "[]"})),
    {"secrets.*.from", section},
    inspected(row<&S::secrets, &S::Secrets::command>("secrets.*.from.command", {.may_be_secret = true, .listing = first_word})),
    inspected(row<&S::secrets, &S::Secrets::file>("secrets.*.from.file", kFile)),
    inspected(row<&S::secrets, &S::Secrets::extract>("secrets.*.extract", {.require_valid = require_extract_pattern})),
    inspected(row<&S::secrets, &S::Secrets::unless>("secrets.*.unless", {.variables = expanded, .may_be_secret = true, .listing = omitted})),
    inspected(row<&S::secrets, &S::Secrets::enabled>("secrets.*.enabled")),

    {"env", section},
    shared(file_rule(row<&S::env, &S::Env::allow>("env.allow", kVariableName))),
    limit(live(row<&S::env, &S::Env::deny>("env.deny", kVariableName))),
    row<&S::env, &S::Env::set>("env.set",
        {.variables = expanded, .may_be_secret = true, .listing = hidden_if_from_file}),

    {"tools", section},
    limit(live(row<&S::tools, &S::Tools::allow>("tools.allow"))),
    limit(live(row<&S::tools, &S::Tools::deny>("tools.deny"))),
    limit(live(row<&S::tools, &S::Tools::ask>("tools.ask"))),
    live(row<&S::tools, &S::Tools::approved>("tools.approved")),
    {"tools.rights", section_map},
    shared(file_rule(row<&S::tools, &S::Tools::rights, &Rights::allow_read>("tools.rights.*.allowRead", kPath))),
    shared(file_rule(row<&S::tools, &S::Tools::rights, &Rights::allow_write>("tools.rights.*.allowWrite", kPath))),
    shared(live(row<&S::tools, &S::Tools::rights, &Rights::allowed_domains>("tools.rights.*.allowedDomains", kHost))),
    limit(at_launch(row<&S::tools, &S::Tools::pin>("tools.pin", {.choices = kPinModes}))),

    {"restart", section},
    shared(at_launch(row<&S::restart, &S::Restart::max>("restart.max", {.least = 0, .most = 1'000'000}))),

    {"limits", section},
    limit(at_launch(row<&S::limits, &S::Limits::call_seconds>("limits.callSeconds", {.least = 1, .most = 1'000'000}))),
    limit(row<&S::limits, &S::Limits::memory_mib>("limits.memoryMiB", {.least = 1, .most = 1ULL << 24})),
    limit(row<&S::limits, &S::Limits::processes>("limits.processes", {.least = 1, .most = 1'000'000})),
    limit(row<&S::limits, &S::Limits::open_files>("limits.openFiles", {.least = 4, .most = 1ULL << 30})),
    at_launch(row<&S::limits, &S::Limits::message_bytes>("limits.messageBytes", {.least = 1, .most = 1ULL << 32})),

    // From here on, keys that exist so that srt's settings files can be read.
    row<&S::default_action>("default", {.require_valid = require_deny, .choices = kOnlyDeny}),
    row<&S::filesystem, &Files::default_action>("filesystem.default",
        {.require_valid = require_deny, .choices = kOnlyDeny, .variables = expanded_as_path}),
    row<&S::network, &Net::default_action>("network.default",
        {.require_valid = require_deny, .choices = kOnlyDeny}),
    limit(row<&S::network, &Net::strict_allowlist>("network.strictAllowlist")),
    row<&S::filesystem, &Files::disabled>("filesystem.disabled", kOnceRefused),
    {"credentials", section, {}, kOnceRefused},
    inspected(row<&S::credentials, &S::Credentials::env_vars>("credentials.envVars", {.require_valid = require_variable_credential})),
    inspected(row<&S::credentials, &S::Credentials::files>("credentials.files", {.require_valid = require_file_credential})),
    inspected(row<&S::credentials, &S::Credentials::allow_plaintext_inject>("credentials.allowPlaintextInject", {.was_ignored = true})),
    {"git", section, {}, {.ignores_the_rest = true}},
    row<&S::git, &S::Git::safe_directories>("git.safeDirectories", {.variables = expanded}),

    {"allowAppleEvents", ignored},
    {"allowPty", ignored},
    {"bwrapPath", ignored},
    {"javaAgentJarPath", ignored},
    {"ripgrep", ignored},
    {"seccomp", ignored},
    {"socatPath", ignored},
    {"windows", ignored},
    {"network.allowMachLookup", ignored},
    {"credentials.sigv4", ignored},
    {"network.allowLocalPorts", ignored},
    {"network.allowPlaintextHeaderSet", ignored},
    {"network.ambiguousRequestTarget", ignored},

    {"credentials.awsPairs", unsupported},
    {"network.filterRequest", unsupported},
    {"network.ruleCallbacks", unsupported, {}, {.may_be_empty_object = true}},
  });
  // clang-format on
}

constexpr auto kKeys = make_key_table();

void require_choice(std::span<const std::string_view> choices, std::string_view text) {
  if (choices.empty() || std::ranges::find(choices, text) != choices.end()) return;
  std::vector<std::string> quoted;
  for (const std::string_view choice : choices.first(choices.size() - 1))
    quoted.push_back(json::quote(choice));
  throw Error("expected " + join(quoted, ", ") + " or " + json::quote(choices.back()));
}

std::string last_part(std::string_view name) {
  return to_lower(name.substr(name.rfind('.') + 1));
}

std::string_view section_of(std::string_view name) {
  return name.substr(0, name.rfind('.') + 1);
}

}  // namespace

void Key::require_valid(std::string_view text) const {
  if (shape == Shape::number) {
    const auto value = parse_unsigned(text);
    if (value > traits.most && !traits.if_too_large.empty()) throw Error(std::string(traits.if_too_large));
    if (value >= traits.least && value <= traits.most && std::to_string(*value) == text) return;
    throw Error("expected a whole number from " + std::to_string(traits.least) + " to " +
                std::to_string(traits.most));
  }
  if (text.find('\0') != npos) throw Error("text cannot hold a NUL character");
  if (text.size() > kRuleBytes.most && traits.listing != KeyTraits::Listing::omitted)
    throw Error(kRuleBytes.complaint());
  // The rest is checked once the variables have their values.
  if (takes_variables() && contains(text, "${")) return require_known_variables(text);
  if (traits.require_valid != nullptr) traits.require_valid(text);
  require_choice(traits.choices, text);
}

void Key::add_text(Settings& settings, Entry<std::string> entry) const {
  require_valid(entry.value);
  visit([&]<typename T>(Member<T> field_of) {
    if constexpr (std::is_same_v<T, std::string>) {
      settings.add(field_of(settings), std::move(entry));
    } else if constexpr (std::is_enum_v<T>) {
      const auto index = std::ranges::find(traits.choices, entry.value) - traits.choices.begin();
      settings.add(field_of(settings), {.value = static_cast<T>(index), .origin = entry.origin});
    } else {
      throw std::logic_error(std::string(name) + " takes no text");
    }
  });
}

std::span<const Key> profile_keys() {
  return kKeys;
}

const Key* find_key(std::string_view name) {
  const auto* found =
      std::find_if(kKeys.begin(), kKeys.end(), [&](const Key& key) { return key.name == name; });
  return found == kKeys.end() ? nullptr : found;
}

template <typename T>
const Key& key_of(const Settings& settings, const Field<T>& field) {
  for (const Key& key : kKeys) {
    const auto* member = std::get_if<Member<T>>(&key.member);
    if (member != nullptr && &(*member)(settings) == &field) return key;
  }
  throw std::logic_error("a field of Settings has no row in the key table");
}

template const Key& key_of(const Settings&, const Field<bool>&);
template const Key& key_of(const Settings&, const Field<std::uint64_t>&);
template const Key& key_of(const Settings&, const Field<std::string>&);
template const Key& key_of(const Settings&, const Field<PinMode>&);
template const Key& key_of(const Settings&, const Field<Isolation>&);

std::vector<const Key*> changed_keys(const Settings& before, const Settings& after) {
  std::vector<const Key*> changed;
  for (const Key& key : kKeys) {
    key.visit([&]<typename T>(Member<T> field_of) {
      const auto in_force = [&](const Settings& settings) {
        std::map<std::string, std::set<T>> by_name;
        for (const Entry<T>& entry : field_of(settings).entries) {
          if (key.has_one_value()) by_name.erase(entry.name);
          by_name[entry.name].insert(entry.value);
        }
        return by_name;
      };
      if (in_force(before) != in_force(after)) changed.push_back(&key);
    });
  }
  return changed;
}

std::string_view nearest_key(std::string_view name) {
  constexpr size_t kLongestTypo = 200;
  if (name.size() > kLongestTypo) return {};
  const std::string written = last_part(name);
  std::string_view nearest;
  // In half edits: a key in another section costs one more.
  size_t least = std::max<size_t>(written.size() + 1, 6);
  for (const Key& key : kKeys) {
    const size_t cost =
        2 * edit_distance(written, last_part(key.name)) + (section_of(key.name) == section_of(name) ? 0 : 1);
    if (cost < least && key.shape != Shape::ignored && key.shape != Shape::unsupported) {
      least = cost;
      nearest = key.name;
    }
  }
  return nearest;
}

}  // namespace cordon
