#include "profiles/secret_rules.hpp"

#include <algorithm>
#include <iterator>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "profiles/arguments.hpp"
#include "profiles/config.hpp"
#include "profiles/entry_object.hpp"
#include "profiles/request_settings.hpp"
#include "profiles/srt_credentials.hpp"
#include "sandbox/net/trust_files.hpp"
#include "sandbox/policy/request_rules.hpp"
#include "sandbox/policy/secrets.hpp"

namespace cordon {
namespace {

constexpr std::string_view kClearTextScheme = "http://";

bool is_from_catalog(const Origin& origin) {
  return origin.layer == Origin::Layer::shipped;
}

template <typename T>
std::vector<Entry<T>> entries_for(const Field<T>& field, const std::string& name) {
  std::vector<Entry<T>> entries = field.entries;
  std::erase_if(entries, [&](const Entry<T>& entry) { return entry.name != name; });
  return entries;
}

bool is_host(std::string_view entry) {
  return entry != kNoHost && entry != kDefaultHosts;
}

/// VAR=VALUE is an easy mistake, and a token would pass for a host, and be shown, saved and looked up as one.
bool may_be_token(const SecretOption& option) {
  const std::string_view name = std::string_view(option.host).substr(0, option.host.rfind(':'));
  const std::string_view last_label = name.substr(name.rfind('.') + 1);
  const bool is_usual_name = contains(name, ".") && (last_label.starts_with("xn--") ||
                                                     last_label.find_first_of("0123456789_-") == npos);
  const bool has_port_or_scheme = contains(option.host, ":");
  return option.host == value_of(current_environment(), option.name) ||
         option.host != to_lower(option.host) ||
         !(is_usual_name || has_port_or_scheme || Address::parse(name) ||
           is_one_of(name, "localhost * <allowed>"));
}

std::string without_scheme(std::string_view host) {
  return std::string(host.substr(host.starts_with(kClearTextScheme) ? kClearTextScheme.size() : 0));
}

/// Whether `pattern` allows the one host that `other` names, on some port.
bool shares_host(const std::string& pattern, const std::string& other) {
  const HostPattern allowed = HostPattern::parse(pattern);
  const HostPattern named = HostPattern::parse(other);
  if (named.has_port() && !allowed.matches_port(named.ports().first)) return false;
  const auto name_of = [](const HostPattern& host) {
    return host.text().substr(0, host.has_port() ? host.text().rfind(':') : npos);
  };
  const auto host = Host::parse(name_of(named));
  return host ? allowed.matches_host(*host) : name_of(allowed) == name_of(named);
}

/// A host that is allowed only because another secret goes there does not count.
std::vector<HostPattern> hosts_allowed_by_name(const Settings& settings, bool with_projects) {
  std::vector<Entry<std::string>> entries = settings.network.allowed_domains.entries;
  std::erase_if(entries, [](const auto& entry) { return entry.is_implied; });
  std::ranges::copy(hosts_of_request_rules(settings.network.requests), std::back_inserter(entries));
  std::ranges::copy(settings.tools.rights.allowed_domains.entries, std::back_inserter(entries));
  std::vector<HostPattern> hosts;
  for (const auto& entry : entries) {
    HostPattern host = HostPattern::parse(entry.value);
    if (!host.is_wildcard() && (with_projects || entry.origin.layer != Origin::Layer::project))
      hosts.push_back(std::move(host));
  }
  return hosts;
}

std::vector<std::string> arguments_and_variables(const Config& config) {
  std::vector<std::string> texts = argument_values(config.invocation);
  for (const auto& [name, value] : config.environment) texts.push_back(value);
  return texts;
}

/// The user has told the server to use plain HTTP there, as for a service on this machine.
std::vector<HostPattern> hosts_of_plain_urls(const Config& config) {
  std::vector<HostPattern> hosts;
  for (const std::string& text : arguments_and_variables(config)) {
    for (const std::string_view word : split(text, ", ")) {
      const Url url = Url::parse(word);
      if (const auto to = url.has_scheme("http") ? Destination::parse(url.host_and_port, 80) : std::nullopt)
        hosts.push_back(HostPattern::parse(to->text()));
    }
  }
  return hosts;
}

class SecretRuleReader {
 public:
  SecretRuleReader(Config& config, const std::string& name)
      : config_(config), keys_(config.settings.secrets), name_(name) {
    rule_.secret.name = name;
  }

  std::optional<SecretRule> read() && {
    const auto enabled = entries_for(keys_.enabled, name_);
    if (!enabled.empty() && !enabled.back().value) return std::nullopt;
    rule_.is_optional = !is_named_by([](const Origin& origin) { return !is_from_catalog(origin); });
    if (rule_.is_optional && !suits_launch()) return std::nullopt;
    if (rule_.is_optional) rule_.if_no_match = SecretRule::IfNoMatch::show;
    read_hosts();
    read_source();
    // Unlike other lists, these do not unite, so that a user can narrow the catalog's.
    if (auto places = values_of_last_layer(keys_.places); !places.empty())
      rule_.secret.places = std::move(places);
    for (const auto& entry : entries_for(keys_.extract, name_)) rule_.extract = entry.value;
    return std::move(rule_);
  }

  bool is_users() const {
    return is_named_by([](const Origin& origin) {
      return origin.layer == Origin::Layer::file || origin.layer == Origin::Layer::option;
    });
  }

 private:
  template <typename Test>
  bool is_named_by(Test test) const {
    return std::ranges::any_of(keys_.names.entries,
                               [&](const auto& entry) { return entry.value == name_ && test(entry.origin); });
  }

  std::vector<std::string> values_of_last_layer(const Field<std::string>& field) const {
    const auto entries = entries_for(field, name_);
    std::vector<std::string> values;
    for (const auto& entry : entries) {
      if (entry.origin == entries.back().origin) values.push_back(entry.value);
    }
    return values;
  }

  /// The catalog leaves a variable alone if the server is set up in a way that masking would break.
  bool suits_launch() const {
    // A service of the user's own may take any word for a key, such as its own name.
    const std::string value = value_of(config_.environment, name_);
    const auto is_longer_text = [&](const std::string& text) {
      return text != value && contains(text, value);
    };
    if (value.size() < kMinDistinctSecret ||
        (value.size() < 2 * kMinDistinctSecret &&
         (is_longer_text(config_.invocation.package) ||
          std::ranges::any_of(arguments_and_variables(config_), is_longer_text))))
      return false;
    const bool skips_verification = value_of(config_.environment, "NODE_TLS_REJECT_UNAUTHORIZED") == "0";
    if (!skips_verification && entries_for(keys_.unless, name_).empty()) return true;
    config_.notices.push_back("the server gets the real " + name_ +
                              ", because it is set up with its own rules for certificates");
    return false;
  }

  void read_hosts() {
    std::vector<Entry<std::string>> entries = entries_for(keys_.hosts, name_);
    if (is_users() && std::erase_if(entries, [](const auto& entry) {
                        return entry.origin.layer == Origin::Layer::project;
                      }) > 0)
      config_.notices.push_back("the project's hosts for " + name_ +
                                " are left out, because that secret is your own");
    // The catalog's hosts add to the default, and anyone else's replace both.
    const auto is_catalogs = [](const auto& entry) { return is_from_catalog(entry.origin); };
    if (std::ranges::all_of(entries, is_catalogs) ||
        std::ranges::count(entries, kDefaultHosts, &Entry<std::string>::value) > 0) {
      rule_.secret.hosts = hosts_allowed_by_name(config_.settings, /*with_projects=*/!is_users());
      if (is_named_by(is_from_catalog)) rule_.secret.clear_text_hosts = hosts_of_plain_urls(config_);
    } else {
      std::erase_if(entries, is_catalogs);
    }
    for (const auto& entry : entries) {
      if (!is_host(entry.value)) continue;
      rule_.secret.hosts.push_back(HostPattern::parse(without_scheme(entry.value)));
      if (entry.value.starts_with(kClearTextScheme))
        rule_.secret.clear_text_hosts.push_back(rule_.secret.hosts.back());
    }
  }

  void read_source() {
    const auto commands = entries_for(keys_.command, name_);
    const auto files = entries_for(keys_.file, name_);
    if (!commands.empty() && !files.empty() && commands.back().origin == files.back().origin)
      throw Error(files.back().origin.label() + ": secrets." + name_ +
                  ".from: give a command or a file, not both");
    if (!files.empty() && (commands.empty() || commands.back().position < files.back().position)) {
      rule_.source = SecretRule::Source::file;
      rule_.file = config_.folders.absolute(files.back().value);
    } else if (!commands.empty()) {
      rule_.source = SecretRule::Source::command;
      rule_.command = values_of_last_layer(keys_.command);
    }
  }

  Config& config_;
  const Settings::Secrets& keys_;
  const std::string& name_;
  SecretRule rule_;
};

void hide_source(Config& config, const SecretRule& rule) {
  if (rule.source != SecretRule::Source::file || is_descriptor_path(rule.file)) return;
  // The launch fills in the text.
  config.policy.filesystem.secret_files[rule.file] = rule.masks_file ? std::optional("") : std::nullopt;
  // A symlink in its place would send any file of the user's to the host.
  config.policy.filesystem.own_files.push_back(rule.file);
}

void say_if_unreachable(Config& config, const Secret& secret) {
  const auto is_excluded = [&](const HostPattern& host) {
    return std::ranges::any_of(
        config.policy.network.inspection.excluded_hosts,
        [&](const HostPattern& excluded) { return shares_host(excluded.text(), host.text()); });
  };
  if (!std::ranges::all_of(secret.hosts, is_excluded)) return;
  config.notices.push_back("the secret " + secret.name + " can go to no host" +
                           (secret.hosts.empty() ? "" : ", because of network.tlsTerminate.excludeDomains"));
}

}  // namespace

void require_secret_name(std::string_view name) {
  if (!is_identifier(name)) throw Error("a secret is named by its variable, such as GITHUB_TOKEN");
  if (name == "AWS_SECRET_ACCESS_KEY")
    throw Error("AWS_SECRET_ACCESS_KEY signs requests and is never sent, so masking it needs AWS signing. " +
                std::string(kLacksSrtFeature));
}

void require_secret_host(std::string_view host) {
  if (is_host(host)) HostPattern::parse(without_scheme(host));
}

SecretOption SecretOption::parse(std::string_view text) {
  const size_t sign = std::min(text.find('='), text.size());
  SecretOption option{std::string(text.substr(0, sign)),
                      std::string(sign < text.size() ? text.substr(sign + 1) : kDefaultHosts)};
  try {
    require_secret_name(option.name);
  } catch (const Error& error) {
    throw Error(std::string("--secret: ") + error.what());
  }
  try {
    if (may_be_token(option)) throw Error("it may be a token");
    require_secret_host(option.host);
  } catch (const Error&) {
    throw Error(
        "--secret takes a variable and, in lower case, the host that gets its value, as in "
        "GITHUB_TOKEN=api.github.com");
  }
  return option;
}

void SecretOption::add_to(Settings& settings, const Origin& origin) const {
  settings.add(settings.secrets.names, {.value = name, .origin = origin});
  if (host != kDefaultHosts)
    settings.add(settings.secrets.hosts, {.value = host, .origin = origin, .name = name});
}

std::vector<Entry<std::string>> hosts_of_secrets(const Settings& settings) {
  std::vector<Entry<std::string>> hosts;
  for (const auto& entry : settings.secrets.hosts.entries) {
    const std::string host = without_scheme(entry.value);
    if (!is_host(host) || is_from_catalog(entry.origin) || HostPattern::parse(host).is_wildcard()) continue;
    const auto allows_it = [&](const auto& allowed) { return shares_host(allowed.value, host); };
    if (std::ranges::none_of(settings.network.allowed_domains.entries, allows_it) &&
        std::ranges::none_of(settings.tools.rights.allowed_domains.entries, allows_it))
      hosts.push_back({.value = host, .origin = entry.origin, .is_implied = true});
  }
  return hosts;
}

void apply_secret_rules(Config& config, const Environment& environment) {
  Credentials credentials = read_credentials(config);
  std::vector<SecretRule>& rules = credentials.masked;
  for (const std::string& name : config.settings.secrets.names.values()) {
    SecretRuleReader reader(config, name);
    const auto is_same = [&](const SecretRule& other) { return other.secret.name == name; };
    // An entry of `credentials` is the user's own, so neither the catalog nor a project replaces it.
    if (!reader.is_users() && std::ranges::any_of(rules, is_same)) continue;
    std::erase_if(rules, is_same);
    if (std::optional<SecretRule> rule = std::move(reader).read()) rules.push_back(std::move(*rule));
  }
  for (const std::string& name : credentials.denied_variables) {
    std::erase_if(rules, [&](const SecretRule& rule) { return rule.secret.name == name; });
    config.environment.erase(name);
  }
  config.secrets = std::move(rules);
  for (SecretRule& rule : config.secrets) {
    const std::string& name = rule.secret.name;
    if (rule.source == SecretRule::Source::variable)
      rule.secret.value = value_of(config.environment, name, value_of(environment, name));
    config.environment.erase(name);
    std::erase(config.withheld, name);
    hide_source(config, rule);
    if (!rule.is_optional) say_if_unreachable(config, rule.secret);
  }
  if (config.secrets.empty() && !needs_inspector(config.policy.network.inspection)) return;
  // An authority that the server added there could vouch for any host at the next launch.
  for (const std::string& path : trust_paths_in(config.environment))
    config.policy.filesystem.own_files.push_back(config.folders.absolute(path));
}

}  // namespace cordon
