// The `extract` of a secret: a JavaScript regular expression whose first group is the secret part of a text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

/// Throws an Error unless it is valid and has a group.
void require_extract_pattern(std::string_view pattern);

/// The first group of each match where it is not empty, in order, as views into `text`. Throws an Error.
std::vector<std::string_view> extract_all(std::string_view pattern, std::string_view text);

}  // namespace cordon
