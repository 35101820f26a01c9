#include "mcp/session/random_token.hpp"

#include <random>

namespace cordon::mcp {

std::string random_token() {
  std::random_device source("getentropy");
  std::string token;
  while (token.size() < 32) {
    for (unsigned bits = source(), left = 8; left > 0; --left, bits >>= 4)
      token += "0123456789abcdef"[bits & 15];
  }
  return token;
}

}  // namespace cordon::mcp
