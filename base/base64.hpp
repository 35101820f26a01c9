#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cordon {

std::string base64_encoded(std::string_view bytes);
/// Skips white space, and takes text without its padding. `nullopt` for any other character.
std::optional<std::string> base64_decoded(std::string_view text);

}  // namespace cordon
