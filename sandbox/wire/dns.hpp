#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cordon/host.hpp"

namespace cordon::dns {

enum Type : std::uint16_t { kA = 1, kNs = 2, kCname = 5, kPtr = 12, kMx = 15, kTxt = 16, kSrv = 33 };
enum class Code : std::uint8_t { ok = 0, server_failure = 2, no_such_name = 3, refused = 5 };

struct Query {
  std::uint16_t id = 0;
  /// `nullopt` when the labels make no host name.
  std::optional<Host> name;
  std::uint16_t type = 0;
  /// The question as it was sent, to be echoed.
  std::string question;
};

/// `nullopt` for anything but a plain query with one question.
std::optional<Query> parse_query(std::string_view packet);

std::string make_reply(const Query& query, Code code, const std::optional<Address>& address = {});

/// A new query that carries nothing of the old one but its name and type.
std::string make_query(const Host& name, std::uint16_t type, std::uint16_t id);
/// Turns the reply to `make_query` into one to `query`.
std::string adopt_reply(const Query& query, std::string reply);

/// Cuts a reply down to what UDP carries; the client then asks again over TCP.
std::string fit_datagram(const Query& query, std::string reply);

}  // namespace cordon::dns
