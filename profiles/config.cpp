#include "profiles/config.hpp"

#include <sys/auxv.h>

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "base/siphash.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "base/url.hpp"
#include "profiles/arguments.hpp"
#include "profiles/config_secrets.hpp"
#include "profiles/exposed_stores.hpp"
#include "profiles/git_variables.hpp"
#include "profiles/keys.hpp"
#include "profiles/launchers/local_code.hpp"
#include "profiles/launchers/project_dependencies.hpp"
#include "profiles/private_home.hpp"
#include "profiles/profile_records.hpp"
#include "profiles/project_limits.hpp"
#include "profiles/request_settings.hpp"
#include "profiles/secrets.hpp"
#include "profiles/server_name.hpp"
#include "profiles/shell_string.hpp"
#include "profiles/srt_credentials.hpp"
#include "profiles/variables.hpp"

namespace cordon {
namespace {

/// Returns the entries that `grants` did not have.
std::vector<std::string> add_tool_rights(const Settings::PathList& rights, std::vector<std::string>& grants) {
  std::vector<std::string> added = rights.values();
  std::erase_if(added, [&](const std::string& path) { return std::ranges::count(grants, path) > 0; });
  grants.insert(grants.end(), added.begin(), added.end());
  return added;
}

FilesystemPolicy filesystem_policy(const Settings& settings) {
  const Settings::Filesystem& rules = settings.filesystem;
  FilesystemPolicy files;
  files.deny_read = rules.deny_read.values();
  files.allow_read = rules.allow_read.values();
  files.allow_write = rules.allow_write.values();
  files.deny_write = rules.deny_write.values();
  files.suspended = {.read = add_tool_rights(settings.tools.rights.allow_read, files.allow_read),
                     .write = add_tool_rights(settings.tools.rights.allow_write, files.allow_write),
                     .reason = std::string(kToolRightsRule)};
  files.allow_protected = rules.allow_protected.values();
  if (rules.allow_git_config.value_or(false)) files.allow_protected.emplace_back(".git/config");
  files.private_tmp = rules.private_tmp.value_or(rules.private_home.value_or(false));
  files.allow_devices = rules.allow_devices.values();
  if (const auto depth = settings.search_depth.get()) files.search_depth = static_cast<int>(*depth);
  // The server must never learn a parent proxy's password, not even one that a later layer overrides.
  for (const Settings::Text* urls :
       {&settings.network.parent_proxy.http, &settings.network.parent_proxy.https}) {
    for (const auto& url : urls->entries) {
      if (contains(url.value, "@") && url.origin.layer == Origin::Layer::file &&
          trace_path(url.origin.name).type == FileType::other)
        files.deny_read.push_back(url.origin.name);
    }
  }
  return files;
}

ParentProxy parent_proxy(const Settings::ParentProxy& rules, const Environment& environment) {
  const auto http = rules.http.get();
  const auto https = rules.https.get();
  ParentProxy proxy;
  if (http) proxy.for_http = ProxyServer::parse(*http);
  if (https) proxy.for_tunnels = ProxyServer::parse(*https);
  proxy.no_proxy = value_of(environment, "no_proxy", value_of(environment, "NO_PROXY"));
  try {
    if (!http && !https) proxy = ParentProxy::from_environment(environment);
  } catch (const Error& error) {
    proxy.unusable = error.what();  // It matters only once a connection is allowed.
  }
  proxy.no_proxy = rules.no_proxy.value_or(proxy.no_proxy);
  proxy.extra_ca_file = value_of(environment, "NODE_EXTRA_CA_CERTS");  // srt trusts it too.
  return proxy;
}

NetworkPolicy network_policy(const Settings::Network& rules, const Environment& environment) {
  NetworkPolicy network;
  network.hosts = {.allowed = host_patterns(rules.allowed_domains),
                   .denied = host_patterns(rules.denied_domains)};
  for (HostPattern& host : host_patterns(rules.startup_domains))
    network.hosts.allowed.push_back(std::move(host));
  for (const std::string& range : rules.denied_resolved_addresses.values())
    network.denied_addresses.push_back(AddressRange::parse(range));
  std::set<std::uint16_t> published;
  for (const std::string& text : rules.publish_ports.values()) {
    const PortRange ports = PortRange::parse(text);
    for (int port = ports.first; port <= ports.last; ++port)
      published.insert(static_cast<std::uint16_t>(port));
  }
  network.publish_ports.assign(published.begin(), published.end());
  network.proxy_variables = rules.proxy_variables.value_or(true);
  network.parent_proxy = parent_proxy(rules.parent_proxy, environment);
  if (const auto port = rules.http_proxy_port.get())
    network.http_proxy_port = static_cast<std::uint16_t>(*port);
  if (const auto port = rules.socks_proxy_port.get())
    network.socks_proxy_port = static_cast<std::uint16_t>(*port);
  return network;
}

/// Tells apart the private homes of one server, by the first URL among its arguments. Stored homes depend on
/// it staying the same. It is a hash, because a URL may hold a secret, and `file_name_of` never gives a lone
/// "=".
std::string suffix_for_url(const Invocation& invocation) {
  for (const std::string& argument : argument_values(invocation)) {
    const Url url = Url::parse(argument);
    if (url.has_scheme("http") || url.has_scheme("https")) return "=" + std::to_string(siphash({}, argument));
  }
  return {};
}

/// A file that came through a pipe or a descriptor has no path to protect.
std::vector<std::string> without_descriptors(std::vector<std::string> paths) {
  std::erase_if(paths, is_descriptor_path);
  return paths;
}

/// Cordon's folders count in each of their places, because the next launch may have other variables.
void protect_own_files(FilesystemPolicy& files, const Folders& folders, StorePlaces& places,
                       std::vector<std::string> profiles) {
  files.own_files = std::move(profiles);
  for (const auto folder : {&Folders::config, &Folders::state, &Folders::cache}) {
    for (const std::string& place : places.all_of(folder)) {
      files.own_files.push_back(place);
      if (folder != &Folders::config) files.other_kept_folders.push_back(place + "/servers");
      if (folder == &Folders::state) files.other_kept_folders.push_back(join_path(place, kHomesFolder));
    }
  }
  files.own_files.push_back(folders.srt_settings());
  if (const auto program = read_symlink("/proc/self/exe")) files.own_files.push_back(*program);
  // The client will use this name again, and it may lead through symlinks.
  const auto* started_as =
      reinterpret_cast<const char*>(getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  if (started_as != nullptr) {
    for (std::string& path : without_descriptors({join_path(folders.working, started_as)}))
      files.own_files.push_back(std::move(path));
  }
  if (!files.allow_write.empty()) files.other_own_files = recorded_profiles(places.all_of(&Folders::state));
}

void require_suspendable(const FilesystemPolicy& files) {
  for (const auto* rights : {&files.suspended.read, &files.suspended.write}) {
    for (const std::string& path : *rights) {
      if (is_within_any(normal_path(path), files.kept_folders))
        throw Error("tools.rights: " + path + " is one of the server's own folders, which are always open");
    }
  }
}

/// A path in `tools.rights` is meant for those tools alone. So the catalog's grants of it give way, and the
/// user's own are pointed out.
void reserve_for_tools(Config& config) {
  Settings::Filesystem& files = config.settings.filesystem;
  for (const std::string& right : config.settings.tools.rights.allow_write.values()) {
    const std::string reserved = config.folders.absolute(right);
    std::erase_if(files.allow_write.entries, [&](const Entry<std::string>& grant) {
      const std::string granted = config.folders.absolute(grant.value);
      const bool covers_it = is_within(reserved, granted);
      if (grant.origin.layer == Origin::Layer::shipped) {
        if (!covers_it && !is_within(granted, reserved)) return false;
        files.private_home_shows.entries.push_back(grant);
        return true;
      }
      if (covers_it)
        config.weakenings.push_back("every tool can write " + right +
                                    ", which is in tools.rights, because filesystem.allowWrite has " +
                                    grant.value);
      return false;
    });
  }
}

void allow_implied_hosts(Settings& settings) {
  const auto allow = [&](const std::vector<Entry<std::string>>& hosts) {
    for (const auto& host : hosts) {
      if (settings.network.allowed_domains.origin_of(host.value) == nullptr)
        settings.add(settings.network.allowed_domains, host);
    }
  };
  allow(hosts_of_request_rules(settings.network.requests));
  allow(hosts_of_secrets(settings));
}

void read_profiles(Config& config, const PolicyChoice& choice) {
  Layers layers(config.folders);
  layers.piped = std::move(config.piped_profiles);
  layers.reads_pipes = !choice.is_overview;
  layers.add_all(choice, config.invocation, config.server);
  config.project_policy = std::move(layers.project_policy);
  if (!choice.settings_file.empty()) config.settings_file = layers.files.front();
  config.profile_files = std::move(layers.files);
  config.profile_versions = std::move(layers.versions);
  config.piped_profiles = std::move(layers.piped);
  config.written = std::move(layers.merged);
}

/// Works out all that follows from `config.written`.
void apply_profiles(Config& config, const PolicyChoice& choice, const Environment& environment) {
  const Folders& folders = config.folders;
  Variables variables(folders, environment, config.invocation, config.server);
  variables.roots = config.roots;
  variables.finds_registries = !choice.is_overview;
  const Settings& settings = config.settings = variables.expand(config.written);
  config.follows_roots = variables.has_used_roots;
  config.notices.assign(variables.notices.begin(), variables.notices.end());
  config.notices.insert(config.notices.end(), settings.notices.begin(), settings.notices.end());
  config.weakenings.assign(variables.weakenings.begin(), variables.weakenings.end());
  allow_implied_hosts(config.settings);
  hold_to_project_limits(config);
  apply_srt_file_keys(config);
  reserve_for_tools(config);
  if (config.server == kEveryServer && choice.settings_file.empty())
    config.notices.push_back(folders.profile_of(kEveryServer) +
                             " applies to every server, so give this one another --name");
  if (const auto notice = check_name(config.invocation, folders); notice && choice.name.empty())
    config.notices.push_back(*notice);
  if (choice.settings_file.empty()) {
    if (const auto exposure = check_srt_settings(config.written, config.profile_files, folders, environment))
      config.weakenings.push_back(exposure->what + ". " + exposure->fix);
  }
  std::vector<std::string> profiles = without_descriptors(config.profile_files);
  if (choice.is_launch) {
    for (std::string& notice : record_profiles(folders, profiles))
      config.notices.push_back(std::move(notice));
  }

  Policy& policy = config.policy;
  policy.working_directory = folders.working;
  policy.home = folders.home;
  policy.filesystem = filesystem_policy(settings);
  if (settings.filesystem.private_home.value_or(false) || !folder_with(".git", folders.working).empty())
    policy.filesystem.screening = client_config_screening(settings.filesystem.deny_read);
  protect_own_files(policy.filesystem, folders, variables.places, std::move(profiles));
  if (config.project_policy) policy.filesystem.own_files.push_back(config.project_policy->path);
  policy.filesystem.turn_file = folders.state + "/turns";
  policy.filesystem.kept_folders.assign(variables.kept_folders.begin(), variables.kept_folders.end());
  std::erase_if(policy.filesystem.allow_write, [&](const std::string& path) {
    return is_within_any(normal_path(path), policy.filesystem.kept_folders);
  });
  require_suspendable(policy.filesystem);
  policy.filesystem.allow_read.insert(policy.filesystem.allow_read.end(), config.launcher_reads.begin(),
                                      config.launcher_reads.end());
  policy.sockets = {.allow = settings.network.allow_unix_sockets.values(),
                    .allow_all = settings.network.allow_all_unix_sockets.value_or(false)};
  policy.network = network_policy(settings.network, environment);
  apply_request_settings(settings.network, folders, policy);
  policy.limits = {.memory_mib = settings.limits.memory_mib.get(),
                   .processes = settings.limits.processes.get(),
                   .open_files = settings.limits.open_files.get()};
  policy.enable_weaker_nested_sandbox = settings.enable_weaker_nested_sandbox.value_or(false);
  policy.allow_nested_user_namespaces = settings.allow_nested_user_namespaces.value_or(false);
  policy.isolation = settings.isolation.value_or(Isolation::automatic);

  config.environment = environment;
  config.withheld = filter_environment(settings.env, config.environment);
  add_safe_directories(settings.git.safe_directories.values(), config.environment);
  policy.filesystem.private_home = private_home_for(config);
  if (auto& home = policy.filesystem.private_home;
      home && settings.filesystem.private_home_per_url.value_or(false))
    home->storage += suffix_for_url(config.invocation);
  apply_secret_rules(config, environment);
}

}  // namespace

std::vector<HostPattern> host_patterns(const Settings::List& hosts) {
  std::vector<HostPattern> patterns;
  patterns.reserve(hosts.entries.size());
  for (const auto& host : hosts.entries) patterns.push_back(HostPattern::parse(host.value));
  return patterns;
}

void make_own_folders(const FilesystemPolicy& files) {
  for (const std::string& folder : files.kept_folders) make_private_folder(folder);
  if (files.private_home) make_private_folder(files.private_home->storage);
  try {
    make_private_folder(parent_of(files.turn_file));
  } catch (const Error&) {
    // The sandbox runs without the lock file, and warns of that itself.
  }
}

Config configure(const PolicyChoice& choice, const std::vector<std::string>& words,
                 const Environment& environment) {
  const KnownTypes known(KnownTypes::Of::folders);
  Config config;
  const Folders& folders = config.folders = Folders::find(environment, choice.working_directory);
  config.invocation = identify_server(words, choice.shell_string, folders, environment);
  config.server = choice.name.empty() ? server_name(config.invocation, folders) : choice.name;
  require_server_name(config.server);
  if (choice.name.empty() && config.invocation.released_name != config.server)
    config.released_name = config.invocation.released_name;

  read_profiles(config, choice);
  apply_profiles(config, choice, environment);
  if (choice.is_launch) place_project_dependencies(config);
  return config;
}

Config with_profiles_reread(Config config, const PolicyChoice& choice, const Environment& environment) {
  read_profiles(config, choice);
  apply_profiles(config, choice, environment);
  return config;
}

Config with_roots(Config config, std::vector<std::string> uris, const PolicyChoice& choice,
                  const Environment& environment) {
  config.roots = std::move(uris);
  apply_profiles(config, choice, environment);
  return config;
}

}  // namespace cordon
