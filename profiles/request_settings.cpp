#include "profiles/request_settings.hpp"

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "profiles/config.hpp"
#include "profiles/entry_object.hpp"

namespace cordon {
namespace {

using RequestListKind = RequestRule::List;

struct RequestList {
  RequestListKind list;
  Settings::ObjectList Settings::RequestRules::*field;
};

constexpr auto kRequestFields = std::to_array<RequestList>({
    {RequestListKind::allow_read, &Settings::RequestRules::allow_read},
    {RequestListKind::allow_write, &Settings::RequestRules::allow_write},
    {RequestListKind::ask_read, &Settings::RequestRules::ask_read},
    {RequestListKind::ask_write, &Settings::RequestRules::ask_write},
    {RequestListKind::deny_read, &Settings::RequestRules::deny_read},
    {RequestListKind::deny_write, &Settings::RequestRules::deny_write},
});

std::vector<std::string> paths_of(const EntryObject& object) {
  const auto paths = object.texts("path");
  if (!paths) throw Error("path is missing");
  return *paths;
}

std::vector<RequestPattern> exceptions_of(const EntryObject& object) {
  std::vector<RequestPattern> patterns;
  for (const JsonNode& element : object.elements("unless")) {
    const bool is_text = element.type == JsonNode::Type::string;
    for (const std::string& path : is_text ? std::vector{element.text} : paths_of({element, "path", "when"}))
      patterns.push_back(RequestPattern::parse(path, RequestPattern::Use::grants));
  }
  return patterns;
}

/// One for each path of the entry.
std::vector<RequestRule> parse_request_rules(RequestListKind list, std::string_view entry) {
  if (contains(entry, "${")) throw Error("a request rule takes no variables");
  if (!entry.starts_with('{')) return {RequestRule::parse(list, entry)};
  const bool grants = list == RequestListKind::allow_read || list == RequestListKind::allow_write;
  const EntryObject object(EntryObject::parse(entry), grants ? "path" : "path unless reason yesLasts",
                           "when");
  std::vector<RequestRule> rules;
  for (const std::string& path : paths_of(object)) {
    RequestRule& rule = rules.emplace_back(RequestRule::parse(list, path));
    rule.unless = exceptions_of(object);
    rule.reason = object.text("reason").value_or("");
    if (const auto lasts = object.choice("yesLasts", "request session"))
      rule.yes_lasts = *lasts == 0 ? RequestRule::YesLasts::request : RequestRule::YesLasts::session;
  }
  return rules;
}

/// `nullopt` for a glob that `network.allowedDomains` could not hold.
std::optional<std::string> as_allowed_host(const RequestPattern& pattern) try {
  return HostPattern::parse(pattern.text().substr(0, pattern.text().find('/'))).text();
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

void require_request_grant(std::string_view entry) {
  parse_request_rules(RequestListKind::allow_read, entry);
}

void require_request_restriction(std::string_view entry) {
  parse_request_rules(RequestListKind::deny_read, entry);
}

std::vector<Entry<std::string>> hosts_of_request_rules(const Settings::RequestRules& rules) {
  std::vector<Entry<std::string>> hosts;
  for (const auto& [list, field] : kRequestFields) {
    for (const auto& entry : (rules.*field).entries) {
      for (const RequestRule& rule : parse_request_rules(list, entry.value)) {
        // A question about every connection opens its host too.
        const bool opens =
            list == RequestListKind::allow_read || list == RequestListKind::allow_write ||
            (list == RequestListKind::ask_read && !rule.pattern.has_path() && rule.unless.empty());
        if (const auto host = opens ? as_allowed_host(rule.pattern) : std::nullopt)
          hosts.push_back({.value = *host, .origin = entry.origin, .is_implied = true});
      }
    }
  }
  return hosts;
}

void apply_request_settings(const Settings::Network& settings, const Folders& folders, Policy& policy) {
  NetworkPolicy& network = policy.network;
  Inspection& inspection = network.inspection;
  for (const auto& [list, field] : kRequestFields) {
    for (const std::string& entry : (settings.requests.*field).values()) {
      for (RequestRule& rule : parse_request_rules(list, entry)) inspection.rules.push_back(std::move(rule));
    }
  }
  for (const auto& entry : settings.denied_domain_reasons.entries)
    network.denial_reasons[entry.name] = entry.value;
  inspection.stripped_response_fields = settings.strip_response_headers.values();
  inspection.refuses_unread_connections = settings.refuse_opaque_tunnels.value_or(false);
  // Names must agree in every connection that is read.
  inspection.reads_all_hosts = settings.require_host_match.value_or(false);

  const Settings::TlsTerminate& tls = settings.tls_terminate;
  inspection.excluded_hosts = host_patterns(tls.exclude_domains);
  inspection.max_connections = tls.max_tunnels.get();
  if (const auto limit = tls.handshake_timeout_ms.get())
    inspection.handshake_limit = std::chrono::milliseconds(*limit);
  // These decide whom a later launch trusts and connects to, so the server must not change them.
  const auto own = [&](const std::string& path) {
    return policy.filesystem.own_files.emplace_back(folders.absolute(path));
  };
  for (const std::string& path : tls.extra_ca_cert_paths.values())
    inspection.extra_ca_files.push_back(own(path));
  if (tls.ca_cert_path.get().has_value() != tls.ca_key_path.get().has_value())
    throw Error("network.tlsTerminate needs both caCertPath and caKeyPath, or neither");
  if (const auto path = tls.ca_cert_path.get()) inspection.ca_certificate_file = own(*path);
  if (const auto path = tls.ca_key_path.get()) {
    inspection.ca_key_file = own(*path);
    policy.filesystem.secret_files[inspection.ca_key_file] = std::nullopt;
  }

  network.socket_proxy_hosts = host_patterns(settings.mitm_proxy.domains);
  const auto socket = settings.mitm_proxy.socket_path.get();
  if (socket.has_value() == network.socket_proxy_hosts.empty())
    throw Error("network.mitmProxy needs both socketPath and domains");
  if (socket) network.socket_proxy = own(*socket);
}

}  // namespace cordon
