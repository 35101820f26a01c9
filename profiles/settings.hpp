#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "cordon/policy.hpp"
#include "profiles/field.hpp"

namespace cordon {

enum class PinMode { off, warn, enforce };

/// In `ignoreViolations`, in place of a command pattern: until the server's first MCP message.
inline constexpr std::string_view kStartUpPattern = "<start-up>";

/// One profile, or several merged. Each field has one row in the key table in keys.cpp, and docs/profiles.md
/// says what it means.
struct Settings {
  using Flag = Scalar<bool, Shape::flag>;
  using Number = Scalar<std::uint64_t, Shape::number>;
  using Text = Scalar<std::string, Shape::text>;
  using List = Collection<std::string, Shape::list>;
  using PathList = Collection<std::string, Shape::path_list>;
  using ObjectList = Collection<std::string, Shape::object_list>;
  using TextOrList = Collection<std::string, Shape::text_or_list>;
  using PortList = Collection<std::string, Shape::port_list>;
  using TextMap = Collection<std::string, Shape::text_map>;
  using ListMap = Collection<std::string, Shape::list_map>;

  Text schema;
  Number format_version;
  Text description;
  TextOrList extends;
  TextOrList match;
  ListMap ignore_violations;
  ListMap import_data;
  Number search_depth;
  Flag enable_weaker_nested_sandbox;
  Flag enable_weaker_network_isolation;
  Flag allow_nested_user_namespaces;
  Scalar<Isolation, Shape::text> isolation;
  Text default_action;

  struct Filesystem {
    PathList deny_read;
    PathList allow_read;
    PathList allow_write;
    PathList deny_write;
    List allow_protected;
    Flag allow_git_config;
    Flag private_tmp;
    Flag private_home;
    PathList private_home_shows;
    Flag hide_workspace;
    Flag private_home_per_url;
    List allow_devices;
    Flag ask;
    Flag disabled;
    Text default_action;
  } filesystem;

  struct ParentProxy {
    Text http;
    Text https;
    Text no_proxy;
  };

  struct RequestRules {
    ObjectList allow_read;
    ObjectList allow_write;
    ObjectList ask_read;
    ObjectList ask_write;
    ObjectList deny_read;
    ObjectList deny_write;
  };

  struct TlsTerminate {
    Text ca_cert_path;
    Text ca_key_path;
    List exclude_domains;
    List extra_ca_cert_paths;
    Number max_tunnels;
    Number handshake_timeout_ms;
  };

  struct MitmProxy {
    Text socket_path;
    List domains;
  };

  struct Network {
    List allowed_domains;
    List denied_domains;
    List startup_domains;
    List denied_resolved_addresses;
    List allow_unix_sockets;
    Flag allow_all_unix_sockets;
    Flag allow_local_binding;
    Flag proxy_variables;
    Flag ask;
    Flag strict_allowlist;
    PortList publish_ports;
    Flag sign_in;
    Number http_proxy_port;
    Number socks_proxy_port;
    ParentProxy parent_proxy;
    TextMap denied_domain_reasons;
    RequestRules requests;
    TlsTerminate tls_terminate;
    MitmProxy mitm_proxy;
    List strip_response_headers;
    Flag refuse_opaque_tunnels;
    Flag require_host_match;
    Text default_action;
  } network;

  struct Env {
    List allow;
    List deny;
    TextMap set;
  } env;

  /// Beside `names`, each entry's name is its secret's.
  struct Secrets {
    Collection<std::string, Shape::section_map> names;
    List hosts;
    List places;
    List command;
    Text file;
    Text extract;
    List unless;
    Flag enabled;
  } secrets;

  struct Credentials {
    ObjectList env_vars;
    ObjectList files;
    Flag allow_plaintext_inject;
  } credentials;

  struct Git {
    List safe_directories;
  } git;

  /// Each entry's name is the glob of its tools.
  struct ToolRights {
    PathList allow_read;
    PathList allow_write;
    List allowed_domains;
  };

  struct Tools {
    List allow;
    List deny;
    List ask;
    List approved;
    ToolRights rights;
    Scalar<PinMode, Shape::text> pin;
  } tools;

  struct Restart {
    Number max;
  } restart;

  struct Limits {
    Number call_seconds;
    Number memory_mib;
    Number processes;
    Number open_files;
    Number message_bytes;
  } limits;

  /// What was wrong in a profile, but does not stop a launch.
  std::vector<std::string> notices;

  /// Adds an entry to `field`, which is a member of this object. The value is not checked.
  template <typename T>
  void add(Field<T>& field, Entry<T> entry) {
    entry.position = entry_count_++;
    field.entries.push_back(std::move(entry));
  }
  /// Merges in a later layer.
  void append(Settings later);
  bool empty() const { return entry_count_ == 0; }

 private:
  size_t entry_count_ = 0;
};

}  // namespace cordon
