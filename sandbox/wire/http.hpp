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
  /// The same, but it mends folded lines and spaces before a colon, as a proxy must (RFC 9112, section 5).
  static Head parse_response(std::string_view text);
  std::vector<std::string_view> values(std::string_view name) const;
  /// The elements of a field whose value is a list, in lower case.
  std::vector<std::string> list(std::string_view name) const;
  /// Of a response; 0 if it is none.
  int status() const;
};

struct Request {
  Head head;
  std::string method;
  std::string version;
  Destination to;
  /// Path and query, or "*" in an OPTIONS request about the whole server. Empty for CONNECT.
  std::string path;
  bool chunked = false;
  std::uint64_t content_length = 0;
  bool wants_upgrade = false;

  /// A request to a proxy. Throws Failure.
  static Request parse(std::string_view text);
  /// A request on a connection that the client has made to `to`. Throws Failure.
  static Request parse_direct(std::string_view text, const Destination& to);
  static Request direct(const Head& head, const Destination& to);
  bool is_connect() const { return method == "CONNECT"; }
  /// The head to send on: to the origin, or to the next proxy.
  std::string forwarded(const std::optional<ProxyServer>& next_proxy) const;
  /// The trailer section to send on, with its blank line. `lines` end in CRLF each. Throws Failure.
  std::string forwarded_trailers(std::string_view lines) const;
};

/// In lower case, and with "-" for "_" and ".", which hosts behind CGI take for the same.
std::string folded_name(std::string_view field_name);
/// The lines of `section` that are not for one hop alone (RFC 9110, section 7.6.1), less those in `dropped`.
/// Those in `kept` stay even if the Connection field of `head` names them.
std::string end_to_end_fields(const Head& section, const Head& head, std::string_view dropped,
                              std::string_view kept);
/// The trailers to send on for a message with `head`, and their blank line.
std::string trailer_section(const Head& trailers, const Head& head);

/// Whether a stream starts with a request line of HTTP/1; `nullopt` if it is too short to tell.
std::optional<bool> starts_with_request(std::string_view stream);

/// A final response's head that tells the client not to use the connection again. Throws Failure.
std::string closing_response(const Head& head);
/// The head of a 1xx response, without the fields that were meant for this hop.
std::string interim_response(const Head& head);
std::string failure_response(const Failure& failure);
std::string connect_request(const Destination& to, const ProxyServer& proxy);
/// `line` comes without its CRLF. Throws Failure.
std::uint64_t parse_chunk_size(std::string_view line);

}  // namespace cordon::http
