#pragma once

#include <string_view>

namespace cordon::mcp {

enum class Sniffed { mcp, other, undecided };

/// Whether a stream that starts with `bytes` is JSON-RPC. With `is_complete`, no more bytes will come,
/// and the answer is never `undecided`.
Sniffed sniff(std::string_view bytes, bool is_complete);

}  // namespace cordon::mcp
