#include "profiles/config.hpp"

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/search_path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "profiles/secrets.hpp"

namespace cordon {
namespace {

FilesystemPolicy filesystem_policy(const Profile& profile) {
  FilesystemPolicy files;
  files.deny_read = profile.list("filesystem.denyRead");
  files.allow_read = profile.list("filesystem.allowRead");
  files.allow_write = profile.list("filesystem.allowWrite");
  files.deny_write = profile.list("filesystem.denyWrite");
  files.allow_protected = profile.list("filesystem.allowProtected");
  if (profile.flag("filesystem.allowGitConfig")) files.allow_protected.emplace_back(".git/config");
  files.private_tmp = profile.flag("filesystem.privateTmp");
  files.search_depth =
      static_cast<int>(profile.number("mandatoryDenySearchDepth").value_or(files.search_depth));
  for (const Setting& setting : profile.settings) {
    // The server must never learn the parent proxy's password.
    const bool has_password =
        setting.key.starts_with("network.parentProxy.http") && contains(setting.value, "@");
    if (has_password && trace_path(setting.origin).type == FileType::other)
      files.deny_read.push_back(setting.origin);
  }
  return files;
}

ParentProxy parent_proxy(const Profile& profile, const Environment& environment) {
  const auto http = profile.text("network.parentProxy.http");
  const auto https = profile.text("network.parentProxy.https");
  ParentProxy proxy;
  if (http) proxy.for_http = ProxyServer::parse(*http);
  if (https) proxy.for_tunnels = ProxyServer::parse(*https);
  proxy.no_proxy = value_of(environment, "no_proxy", value_of(environment, "NO_PROXY"));
  try {
    if (!http && !https) proxy = ParentProxy::from_environment(environment);
  } catch (const Error& error) {
    proxy.unusable = error.what();  // It matters only once a connection is allowed.
  }
  proxy.no_proxy = profile.text("network.parentProxy.noProxy").value_or(proxy.no_proxy);
  return proxy;
}

NetworkPolicy network_policy(const Profile& profile, const Environment& environment) {
  NetworkPolicy network;
  network.hosts = host_lists(profile, true);
  for (const std::string& range : profile.list("network.deniedResolvedAddresses"))
    network.denied_addresses.push_back(AddressRange::parse(range));
  for (const std::string& port : profile.list("network.publishPorts")) {
    network.publish_ports.push_back(static_cast<std::uint16_t>(std::stoi(port)));
  }
  network.proxy_variables = profile.flag("network.proxyVariables", true);
  network.parent_proxy = parent_proxy(profile, environment);
  if (const auto port = profile.number("network.httpProxyPort"))
    network.http_proxy_port = static_cast<std::uint16_t>(*port);
  if (const auto port = profile.number("network.socksProxyPort"))
    network.socks_proxy_port = static_cast<std::uint16_t>(*port);
  return network;
}

std::vector<std::string> own_files(const Folders& folders, std::vector<std::string> profiles) {
  // A profile that came through a pipe has no name to protect.
  std::erase_if(profiles, [](const std::string& path) {
    return path.starts_with("/dev/fd/") || path.starts_with("/proc/") || path == "/dev/stdin";
  });
  profiles.insert(profiles.end(), {folders.config, folders.state, folders.cache, folders.srt_settings()});
  if (const auto program = read_symlink("/proc/self/exe")) profiles.push_back(*program);
  return profiles;
}

}  // namespace

HostLists host_lists(const Profile& profile, bool with_startup_hosts) {
  HostLists hosts;
  for (const Setting& setting : profile.settings) {
    if (setting.key == "network.deniedDomains") hosts.denied.push_back(HostPattern::parse(setting.value));
    if (setting.key == "network.allowedDomains" ||
        (with_startup_hosts && setting.key == "network.startupDomains")) {
      hosts.allowed.push_back(HostPattern::parse(setting.value));
    }
  }
  return hosts;
}

Config configure(const PolicyChoice& choice, const std::vector<std::string>& words,
                 const Environment& environment, const Variables::RegistryLookup& registries) {
  Config config;
  const Folders& folders = config.folders = Folders::find(environment);
  config.invocation = identify(words, value_of(environment, "PATH", kDefaultSearchPath), folders.working);
  config.server = choice.name.empty() ? config.invocation.name : choice.name;
  check_server_name(config.server);

  Layers layers(folders);
  layers.add_all(choice, config.invocation, config.server);
  if (!choice.settings_file.empty()) config.settings_file = layers.files.front();
  Variables variables(folders, environment, config.invocation, config.server, registries);
  const Profile& profile = config.profile = variables.expand(layers.merged);
  config.notices.assign(variables.notices.begin(), variables.notices.end());
  for (const std::string& grant : profile.list("filesystem.allowWrite")) {
    // The grant is the user's own, but where a client starts a server is not.
    if (grant.starts_with('.') && folders.spans_home(join_path(folders.working, grant))) {
      config.notices.push_back("filesystem.allowWrite: " + grant +
                               " takes in the whole home folder, because the command was started in " +
                               folders.working);
    }
  }

  Policy& policy = config.policy;
  policy.working_directory = folders.working;
  policy.home = folders.home;
  policy.filesystem = filesystem_policy(profile);
  policy.filesystem.own_files = own_files(folders, layers.files);
  policy.filesystem.turn_file = folders.state + "/turns";
  policy.filesystem.kept_folders.assign(variables.kept_folders.begin(), variables.kept_folders.end());
  std::erase_if(policy.filesystem.allow_write, [&](const std::string& path) {
    return is_within_any(normal_path(path), policy.filesystem.kept_folders);
  });
  policy.sockets = {profile.list("network.allowUnixSockets"), profile.flag("network.allowAllUnixSockets")};
  policy.network = network_policy(profile, environment);
  policy.limits = {profile.number("limits.memoryMiB"), profile.number("limits.processes"),
                   profile.number("limits.openFiles")};
  policy.enable_weaker_nested_sandbox = profile.flag("enableWeakerNestedSandbox");
  policy.allow_nested_user_namespaces = profile.flag("allowNestedUserNamespaces");

  config.environment = environment;
  config.withheld = filter_environment(profile, config.environment);
  return config;
}

}  // namespace cordon
