#pragma once

#include <string>
#include <string_view>

namespace cordon {

/// Makes untrusted bytes safe to show: at most about `limit` of them, with control characters,
/// invisible characters and broken UTF-8 spelled out.
std::string printable(std::string_view bytes, size_t limit = 1024);

/// Whether `bytes` are UTF-8 without C0 or C1 control characters.
bool is_plain_text(std::string_view bytes);

}  // namespace cordon
