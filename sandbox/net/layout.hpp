#pragma once

// The addresses and ports that Cordon takes in the sandbox's own network.

#include <cstdint>

#include "sandbox/policy/address.hpp"

namespace cordon::layout {

inline constexpr std::uint32_t kLocalhost = 0x7f000001;
inline constexpr std::uint16_t kDnsPort = 53;
// Above the kernel's range of ephemeral ports, and clear of the ports that servers pick.
inline constexpr std::uint16_t kProxyPort = 61080;

/// The sandbox's own address: getaddrinfo finds no IPv4 at all on a machine with only 127.0.0.1. It is in
/// 198.18.0.0/15, which is set aside for benchmarks and never routed.
inline constexpr std::uint32_t kOwnAddress = 0xc6120001;

}  // namespace cordon::layout
