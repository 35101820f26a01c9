#pragma once

#include <string>
#include <string_view>

namespace cordon::mcp {

/// One spelling for JSON that means the same: sorted keys, no spacing, plain escapes. Duplicate keys stay.
/// With `indent`, each value gets a line of its own.
std::string canonical(std::string_view value_text, bool indent = false);

/// Whether parsers could disagree on the member `key` of `object`, by a duplicate or by letter case.
bool is_ambiguous(std::string_view object, std::string_view key);

}  // namespace cordon::mcp
