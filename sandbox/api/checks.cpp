#include "sandbox/api/checks.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "sandbox/policy/secrets.hpp"

namespace cordon {
namespace {

/// The kernel would stop reading at the NUL, and so use another string than the one that was checked.
void require_no_nul(const std::string& text, const std::string& what) {
  if (text.find('\0') != std::string::npos) throw Error(what + " holds a NUL byte");
}

void require_absolute(const std::string& path, const std::string& what) {
  require_no_nul(path, what);
  if (!path.starts_with('/')) throw Error(what + " must be an absolute path, and is \"" + path + "\"");
}

void require_valid(const NetworkPolicy& network) {
  constexpr size_t kMaxSecrets = 1000;
  const Inspection& inspection = network.inspection;
  if (inspection.secrets.size() > kMaxSecrets)
    throw Error("a sandbox may have " + std::to_string(kMaxSecrets) + " secrets at most");
  for (const Secret& secret : inspection.secrets) require_usable(secret);
  if (inspection.ca_certificate_file.empty() != inspection.ca_key_file.empty())
    throw Error("the certificate and the key of the inspector's authority must be given together");
  if (network.socket_proxy_hosts.empty()) return;
  require_absolute(network.socket_proxy, "the proxy's socket");
  if (network.socket_proxy.size() >= sizeof sockaddr_un::sun_path)
    throw Error("the path of the proxy's socket is too long: " + network.socket_proxy);
}

}  // namespace

bool is_safe_stream(int fd) {
  struct stat status {};
  if (fstat(fd, &status) != 0 || S_ISDIR(status.st_mode)) return false;
  const auto option = [&](int name) {
    int value = -1;
    socklen_t size = sizeof value;
    getsockopt(fd, SOL_SOCKET, name, &value, &size);
    return value;
  };
  return !S_ISSOCK(status.st_mode) || (option(SO_DOMAIN) == AF_UNIX && option(SO_TYPE) != SOCK_DGRAM);
}

void require_valid(const Command& command) {
  if (command.arguments.empty()) throw Error("no command to run");
  for (const std::string& argument : command.arguments) require_no_nul(argument, "an argument");
  for (const auto& [name, value] : command.environment) {
    require_no_nul(name + value, "a variable");
    if (name.find('=') != std::string::npos) throw Error("the name of a variable holds '='");
  }
  for (const int stream : command.stdio) {
    if (fcntl(stream, F_GETFD) < 0) throw Error("descriptor " + std::to_string(stream) + " is not open");
    if (!is_safe_stream(stream))
      throw Error("a standard stream is a folder or a network socket, which would lead out of the sandbox");
  }
}

void require_valid(const FilesystemPolicy& files, const SocketPolicy& sockets) {
  for (const auto* paths :
       {&files.own_files, &files.kept_folders, &files.other_own_files, &files.other_kept_folders}) {
    for (const std::string& path : *paths) require_absolute(path, "an entry of own_files or kept_folders");
  }
  for (const auto* rules : {&files.deny_read, &files.allow_read, &files.allow_write, &files.deny_write,
                            &files.allow_protected, &sockets.allow}) {
    for (const std::string& rule : *rules) {
      require_no_nul(rule, "a path rule");
      if (rule.empty()) throw Error("a path rule is empty");
    }
  }
  for (const auto& [path, text] : files.secret_files) require_absolute(path, "a secret file");
  for (const std::string& device : files.allow_devices) require_no_nul(device, "a device");
  if (files.private_home) {
    require_absolute(files.private_home->storage, "the private home's storage");
    for (const std::string& path : files.private_home->shown) require_no_nul(path, "a shown path");
    for (const std::string& path : files.private_home->scripts) require_absolute(path, "a script");
  }
  if (!files.turn_file.empty()) require_absolute(files.turn_file, "turn_file");
  if (files.search_depth < 0) throw Error("search_depth is negative");
}

Policy validated(Policy policy) {
  if (policy.working_directory.empty()) {
    std::array<char, PATH_MAX> path{};
    check(getcwd(path.data(), path.size()) == nullptr ? -1 : 0, "find the working directory");
    policy.working_directory = path.data();
  }
  if (policy.home.empty()) policy.home = value_of(current_environment(), "HOME");
  require_absolute(policy.working_directory, "the working directory");
  require_absolute(policy.home, "the home folder");
  require_valid(policy.filesystem, policy.sockets);
  require_valid(policy.network);
  return policy;
}

}  // namespace cordon
