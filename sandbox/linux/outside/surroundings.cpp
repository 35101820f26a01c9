#include "sandbox/linux/outside/surroundings.hpp"

#include <sys/utsname.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "sandbox/linux/outside/accounts.hpp"
#include "sandbox/linux/outside/ssh_config.hpp"
#include "sandbox/net/layout.hpp"
#include "sandbox/policy/parent_proxy.hpp"

namespace cordon {

std::vector<std::string> sandbox_environment(Environment environment, const std::string& temp_folder,
                                             bool proxy_variables, bool proxy_is_only_way) {
  // They may hold a password, and name a proxy that cannot be reached from inside.
  std::erase_if(environment, [](const auto& variable) { return is_proxy_variable(variable.first); });
  const auto set_both_cases = [&](const std::string& name, const std::string& value) {
    environment[name] = environment[to_lower(name)] = value;
  };
  if (proxy_variables || proxy_is_only_way) {
    // http:// in ALL_PROXY too: Python's httpx fails on a SOCKS address unless an extra package is there.
    for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}) {
      set_both_cases(name, "http://127.0.0.1:" + std::to_string(layout::kProxyPort));
    }
    set_both_cases("NO_PROXY", "localhost,127.0.0.1,::1");
  }
  if (proxy_is_only_way) environment["NODE_USE_ENV_PROXY"] = "1";
  environment["TMPDIR"] = temp_folder;
  for (const char* name : {"TMP", "TEMP"}) {
    if (environment.contains(name)) environment[name] = temp_folder;
  }
  // A single-file .NET program unpacks itself under ~/.net, and exits if the home folder is not writable.
  if (std::string& folder = environment["DOTNET_BUNDLE_EXTRACT_BASE_DIR"]; folder.empty())
    folder = temp_folder + "/.net";
  environment["SANDBOX_RUNTIME"] = "1";  // srt sets it, and scripts test for it.
  std::vector<std::string> entries;
  entries.reserve(environment.size());
  for (const auto& [name, value] : environment)
    entries.push_back(std::string(name).append("=").append(value));
  return entries;
}

std::map<std::string, std::string> generated_files(const Policy& policy, const std::string& home,
                                                   bool has_namespaces) {
  utsname machine{};
  uname(&machine);
  const std::string host_switch = read_file("/etc/nsswitch.conf").value_or("");
  std::string name_switch;
  for (const std::string_view line : split(host_switch, "\n")) {
    if (!trim(line).starts_with("hosts")) name_switch.append(with_local_accounts(line, policy)).append("\n");
  }
  std::map<std::string, std::string> files{
      // Without a network namespace there is no UDP.
      {"/etc/resolv.conf",
       std::string("nameserver 127.0.0.1\nsearch .\n") + (has_namespaces ? "" : "options use-vc\n")},
      // The host's own entries apply in the gateway, once the name is allowed.
      {"/etc/hosts",
       "127.0.0.1 localhost " + std::string(machine.nodename) + "\n::1 ip6-localhost ip6-loopback\n"},
      {"/etc/nsswitch.conf", name_switch + "hosts: files dns\n"},
  };
  files.merge(account_files(policy, home));
  if (has_namespaces) files.merge(included_ssh_configs());
  return files;
}

}  // namespace cordon
