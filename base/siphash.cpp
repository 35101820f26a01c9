#include "base/siphash.hpp"

#include <bit>

namespace cordon {

std::uint64_t siphash(const SipKey& key, std::string_view bytes) {
  std::array<std::uint64_t, 4> v{key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                                 key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
  const auto mix = [&](size_t sum, size_t other, int bits) {
    v[sum] += v[other];
    v[other] = std::rotl(v[other], bits) ^ v[sum];
  };
  const auto rounds = [&](int count) {
    for (; count > 0; --count) {
      mix(0, 1, 13);
      v[0] = std::rotl(v[0], 32);
      mix(2, 3, 16);
      mix(0, 3, 21);
      mix(2, 1, 17);
      v[2] = std::rotl(v[2], 32);
    }
  };
  for (size_t start = 0; start <= bytes.size(); start += 8) {
    const std::string_view piece = bytes.substr(start, 8);
    std::uint64_t word = piece.size() < 8 ? std::uint64_t{bytes.size()} << 56 : 0;
    for (size_t i = 0; i < piece.size(); ++i)
      word |= std::uint64_t{static_cast<unsigned char>(piece[i])} << (8 * i);
    v[3] ^= word;
    rounds(2);
    v[0] ^= word;
  }
  v[2] ^= 0xff;
  rounds(4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

}  // namespace cordon
