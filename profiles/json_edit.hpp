#pragma once

#include <string>
#include <string_view>

#include "profiles/json_document.hpp"

namespace cordon {

/// The file's bytes with `value` in the list at `key` ("filesystem.allowWrite"). Missing objects and a
/// missing list are added. Comments, layout and encoding stay.
std::string with_list_entry(const JsonDocument& document, std::string_view key, std::string_view value);

}  // namespace cordon
