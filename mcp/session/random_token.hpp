#pragma once

#include <string>

namespace cordon::mcp {

/// 128 random bits, in hex.
std::string random_token();

}  // namespace cordon::mcp
