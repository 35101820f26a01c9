#pragma once

// As much of HTTP/1.1 as a forward proxy needs, read strictly: the next hop must not see another request
// in the bytes than the one that was checked.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandbox/policy/parent_proxy.hpp"

namespace cordon::http {

/// Answered with this status and text, after which the connection closes.
struct Failure {
  int status;
  std::string text;
};

struct Head {
  std::string first_line;
  std::vector<std::pair<std::string, std::string>> fields;

  /// `text` runs up to and including the blank line. Throws Failure.
  static Head parse(std::string_view text);
  std::vector<std::string_view> values(std::string_view name) const;
  /// Of a response; 0 if it is none.
  int status() const;
};

struct Request {
  Head head;
  std::string method;
  std::string version;
  Destination to;
  /// Path and query. Empty for CONNECT.
  std::string path;
  bool chunked = false;
  std::uint64_t content_length = 0;
  bool wants_upgrade = false;

  /// Throws Failure.
  static Request parse(std::string_view text);
  bool is_connect() const { return method == "CONNECT"; }
  /// The head to send on: to the origin, or to the next proxy.
  std::string forwarded(const std::optional<ProxyServer>& next_proxy) const;
};

/// A response's head that tells the client not to use the connection again.
std::string closing_response(const Head& head);
std::string failure_response(const Failure& failure);
std::string connect_request(const Destination& to, const ProxyServer& proxy);
/// `line` comes without its CRLF. Throws Failure.
std::uint64_t parse_chunk_size(std::string_view line);

}  // namespace cordon::http
