#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace cordon {

using SipKey = std::array<std::uint64_t, 2>;

/// SipHash-2-4, by Aumasson and Bernstein. The C library has no keyed hash, and init links no other.
std::uint64_t siphash(const SipKey& key, std::string_view bytes);

}  // namespace cordon
