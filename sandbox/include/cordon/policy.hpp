#pragma once

// What a command may do. An empty policy lets it read the host's files, and nothing more.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cordon/environment.hpp"
#include "cordon/host.hpp"
#include "cordon/inspection.hpp"

namespace cordon {

/// A home folder of the command's own, at the path of `Policy::home`. Names in it that start with a dot are
/// the command's own copy. The user's files, there and anywhere else but in the system's folders, are hidden
/// unless a grant or one of the members below names them. So are `.env` files.
struct PrivateHome {
  /// An existing folder on the host that keeps the copy between runs. No grant may cover it.
  std::string storage;
  /// Readable unless `deny_read` hides them. Paths as users write them, without wildcards.
  std::vector<std::string> shown = {};
  /// Absolute paths of the command's code. The project around each is readable in the same way.
  std::vector<std::string> scripts = {};
  bool hides_working_directory = false;
};

/// Hidden files that may be read while their content is harmless. The command gets a read-only copy, which is
/// renewed when the file changes.
struct Screening {
  /// Entries of `deny_read`, without wildcards. A file that another rule hides too stays hidden.
  std::vector<std::string> entries = {};
  /// Gets a real path, and at most 256 KiB. It runs at launch and on the loop, and must not throw.
  std::function<bool(const std::string& path, std::string_view content)> may_show = nullptr;
};

/// Entries of `allow_read` and `allow_write` that have their mounts, but are not in force. The broker alone
/// holds the command to that: fully for writes, while a program that races it can still read.
struct SuspendedGrants {
  std::vector<std::string> read = {};
  std::vector<std::string> write = {};
  /// The `rule` of the violations.
  std::string reason = {};

  bool empty() const { return read.empty() && write.empty(); }
  bool operator==(const SuspendedGrants&) const = default;
};

/// Entries are paths or globs as users write them: absolute, relative to the working directory, or from `~`.
struct FilesystemPolicy {
  /// Of these two, the deepest rule that matches wins, and on a tie the one that allows.
  std::vector<std::string> deny_read;
  std::vector<std::string> allow_read;
  std::vector<std::string> allow_write;
  /// Wins over `allow_write`.
  std::vector<std::string> deny_write;
  /// Lifts the built-in protection of files such as `.bashrc` and `.git/hooks`.
  std::vector<std::string> allow_protected;
  /// Absolute paths that decide what later runs may do. Nothing makes them writable.
  std::vector<std::string> own_files;
  /// Absolute paths of private folders on the host, which are kept between runs, such as a package cache.
  /// They must exist. No rule applies in them, so they may lie inside `own_files`.
  std::vector<std::string> kept_folders;
  /// An empty, writable /tmp in place of the host's.
  bool private_tmp = false;
  /// How many levels of a writable folder are searched at launch for protected files.
  int search_depth = 3;
  /// The rename lock: a file that all of the user's sandboxes share, created if missing. List it in
  /// `own_files` too. Without it, two sandboxes with the same write grant can race each other's checks, and
  /// create a protected path.
  std::string turn_file;
  /// Absolute paths that hold the `kept_folders` of other sandboxes. No symlink may be made that leads there.
  std::vector<std::string> other_kept_folders = {};
  /// The `own_files` of other sandboxes, as real paths. Only those under a write grant are looked at.
  std::vector<std::string> other_own_files = {};
  std::optional<PrivateHome> private_home = {};
  /// Device nodes under /dev, or folders of them, that the command may open for reading and writing.
  std::vector<std::string> allow_devices = {};
  Screening screening = {};
  /// Lets `Sandbox::set_file_rules` grant writes in new places. Landlock cannot be widened later, so it then
  /// confines the broker less; see docs/security.md.
  bool expects_new_grants = false;
  /// The broker sees stat and access, for `SandboxEvents::clue`. With a private home it always does.
  bool observes_probes = false;
  /// What would be a `SandboxEvents::clue` goes to `ask_access` first, so that a program which looks before
  /// it opens can be granted the file too. The broker then sees every stat.
  bool asks_at_stat = false;
  /// With any, the command does not start in reduced mode.
  SuspendedGrants suspended = {};
  /// Absolute paths of files that are hidden whatever is granted. If one has a text, the command reads that
  /// in its place.
  std::map<std::string, std::optional<std::string>> secret_files = {};
};

/// The host's Unix sockets that the command may connect to.
struct SocketPolicy {
  std::vector<std::string> allow;
  bool allow_all = false;
};

struct HostLists {
  std::vector<HostPattern> allowed;
  /// Wins over `allowed`.
  std::vector<HostPattern> denied;
};

struct ProxyServer {
  enum class Protocol { http, socks5 };

  Protocol protocol;
  Destination location;
  std::string user;
  std::string password;
  /// For `Protocol::http`: the URL starts with https://. OpenSSL 3 is loaded for such a proxy alone.
  bool uses_tls = false;
  /// If set, the proxy listens on this Unix socket, and not at `location`.
  std::string socket_path = {};

  /// Throws an Error, which never repeats the URL: it may hold a password.
  static ProxyServer parse(std::string_view url);
};

/// The proxies that are between this machine and the Internet.
struct ParentProxy {
  std::optional<ProxyServer> for_http;
  std::optional<ProxyServer> for_tunnels;
  std::string no_proxy;
  /// Why the configured proxy cannot be used. Connections then fail; they never bypass it.
  std::string unusable = {};
  /// A PEM file of authorities that may vouch for an https:// proxy, beside those that OpenSSL trusts.
  std::string extra_ca_file = {};

  /// Reads HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY in either case. Throws an Error.
  static ParentProxy from_environment(const Environment& environment);
  bool is_bypassed(const Destination& to) const;
  std::optional<ProxyServer> route(const Destination& to, bool plain_http) const;
};

struct NetworkPolicy {
  HostLists hosts;
  /// No allowed name may lead into these.
  std::vector<AddressRange> denied_addresses;
  /// Ports of the sandbox that the host can reach on its loopback.
  std::vector<std::uint16_t> publish_ports;
  /// Whether the command gets HTTP_PROXY and the related variables.
  bool proxy_variables = true;
  ParentProxy parent_proxy;
  /// A proxy of the caller's on loopback, through which allowed connections go.
  std::optional<std::uint16_t> http_proxy_port;
  std::optional<std::uint16_t> socks_proxy_port;
  /// The Unix socket of an HTTP proxy of the caller's, through which allowed connections to these hosts go.
  std::string socket_proxy = {};
  std::vector<HostPattern> socket_proxy_hosts = {};
  /// By the text of an entry of `hosts.denied`: what its violations add to the rule.
  std::map<std::string, std::string> denial_reasons = {};
  Inspection inspection = {};
};

struct Limits {
  /// Of all processes and private folders together.
  std::optional<std::uint64_t> memory_mib;
  /// Threads do not count.
  std::optional<std::uint64_t> processes;
  /// Of each process.
  std::optional<std::uint64_t> open_files;
};

enum class Isolation {
  /// The strongest that the machine has, which may be reduced mode.
  automatic,
  /// Namespaces, Landlock and the broker, or no start.
  namespaces,
  /// Landlock and the broker without namespaces, or no start. docs/security.md says what that cannot hold.
  landlock,
};

struct Policy {
  /// Absolute. Empty means this process's.
  std::string working_directory;
  /// What `~` stands for. Absolute. Empty means $HOME.
  std::string home;
  FilesystemPolicy filesystem;
  SocketPolicy sockets;
  NetworkPolicy network;
  Limits limits;
  /// Start even where no new /proc can be mounted, as in most containers.
  bool enable_weaker_nested_sandbox = false;
  bool allow_nested_user_namespaces = false;
  Isolation isolation = Isolation::automatic;
};

}  // namespace cordon
