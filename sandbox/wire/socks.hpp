#pragma once

// SOCKS5 (RFC 1928 and 1929). A request and a reply share one layout.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cordon/host.hpp"

namespace cordon::socks {

inline constexpr char kVersion = 5;
inline constexpr char kNoAuthentication = 0;
inline constexpr char kUserAndPassword = 2;
inline constexpr char kNoAcceptableMethod = '\xff';
inline constexpr std::uint8_t kConnect = 1;

enum Status : std::uint8_t {
  kSucceeded = 0,
  kGeneralFailure = 1,
  kNotAllowedByRuleset = 2,
  kHostUnreachable = 4,
  kConnectionRefused = 5,
  kCommandNotSupported = 7,
  kAddressNotSupported = 8,
};

struct Packet {
  size_t size;
  /// The command or the status.
  std::uint8_t code;
  /// `nullopt` when the address is not valid.
  std::optional<Destination> to;
};

/// `nullopt` until the whole packet is there.
std::optional<Packet> parse_packet(std::string_view bytes);
std::string make_packet(std::uint8_t code, const Destination& to);
std::string make_reply(Status status);

}  // namespace cordon::socks
