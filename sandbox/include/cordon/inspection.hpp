#pragma once

// Secrets, and rules on HTTP requests. For the hosts that have either, a confined helper process, the
// inspector, ends TLS and reads the requests. It needs OpenSSL 3.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cordon/error.hpp"
#include "cordon/host.hpp"

namespace cordon {

/// A value that the command never holds. It gets a placeholder, which the inspector swaps for the value in
/// requests to `hosts`. Copies of the value in the command's variables and arguments are replaced too.
struct Secret {
  /// For reports. Unless `placeholder` is set, it is also the variable in which the command finds one.
  std::string name;
  std::string value;
  /// They must be allowed too, and are reached only over TLS with a verified certificate.
  std::vector<HostPattern> hosts;
  /// "header" and "query" are the fields whose names say that they hold a credential, and "path" and "body"
  /// are those parts as a whole. "header:NAME", "query:NAME" and "body:NAME" are one field, or with "*" any.
  std::vector<std::string> places = {"header", "query"};
  /// Those of `hosts` that get the value over plain HTTP too.
  std::vector<HostPattern> clear_text_hosts = {};
  /// From `make_placeholder`, for a caller that gives it to the command itself.
  std::string placeholder = {};
};

/// Random text with the prefix, length and alphabet of `value`.
std::string make_placeholder(std::string_view value);

/// `host[:port][/path]`. docs/requests.md says how it matches.
class RequestPattern {
 public:
  enum class Use { grants, restricts };

  /// Throws an Error.
  static RequestPattern parse(std::string_view text, Use use);

  bool matches_host(const Destination& to) const;
  /// `path` is decoded, and has no query.
  bool matches_path(std::string_view path) const;
  bool has_path() const { return !path_.empty(); }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  Use use_ = Use::grants;
  /// With `host_glob_`, only its ports count.
  HostPattern host_;
  std::string host_glob_;
  std::string path_;
};

/// One entry of the lists `network.allowRead` to `network.denyWrite`.
struct RequestRule {
  /// A denial wins over a question, and a question over a grant.
  enum class List { allow_read, allow_write, ask_read, ask_write, deny_read, deny_write };

  List list;
  RequestPattern pattern;
  std::vector<RequestPattern> unless = {};
  std::string reason = {};
  /// A hint for whoever answers its question. The sandbox remembers no answer.
  enum class YesLasts { request, as_chosen, session } yes_lasts = YesLasts::as_chosen;

  /// Throws an Error.
  static RequestRule parse(List list, std::string_view pattern);
  /// As in "network.denyWrite: example.com/a", with the reason if there is one.
  std::string label() const;
};

/// A request's head, as the command wrote it: with placeholders. Escape its text before you show it.
struct HttpRequest {
  Destination to;
  /// "CONNECT", with no target, stands for a connection whose requests are not read.
  std::string method;
  /// The path and the query.
  std::string target;
  std::vector<std::pair<std::string, std::string>> fields = {};

  /// As in "POST example.com:443/a", without the query.
  std::string text() const;
};

struct Inspection {
  std::vector<Secret> secrets = {};
  /// They narrow what `HostLists` allows. Once a grant names a host, only what grants cover may go there.
  std::vector<RequestRule> rules = {};
  /// Their connections are never read, so they get no secret, and are refused if a rule needs that.
  std::vector<HostPattern> excluded_hosts = {};
  /// PEM files of more authorities, for the command and the inspector. Missing ones are skipped.
  std::vector<std::string> extra_ca_files = {};
  /// PEM files of the authority that signs the inspector's certificates. By default it makes one in memory.
  std::string ca_certificate_file = {};
  std::string ca_key_file = {};
  std::optional<std::uint64_t> max_connections = {};
  std::chrono::milliseconds handshake_limit = std::chrono::seconds(10);

  // With any of these, the connections to all hosts are read.
  std::vector<std::string> stripped_response_fields = {};
  bool refuses_unread_connections = false;
  bool reads_all_hosts = false;
};

/// A policy needs the inspector, and it cannot start on this machine.
class InspectorUnavailable : public Error {
 public:
  using Error::Error;
};

}  // namespace cordon
