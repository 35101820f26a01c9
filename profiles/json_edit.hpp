#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "profiles/json_document.hpp"

namespace cordon {

/// The file's bytes with `values` in the list at `key` ("filesystem.allowWrite"). Missing objects and a
/// missing list are added. Comments, layout and encoding stay. With `has_bare_numbers`, digits are not
/// quoted.
std::string with_list_entries(const JsonDocument& document, std::string_view key,
                              const std::vector<std::string>& values, bool has_bare_numbers = false);

/// The file's bytes without the entries of the list at `key` for which `is_unwanted` holds. It gets an
/// entry's text, which for srt's {"path": ...} is that path. For an object in place of the list, it gets each
/// member's name. All else stays, comments too.
std::string without_list_entries(const JsonDocument& document, std::string_view key,
                                 const std::function<bool(const std::string&)>& is_unwanted);

}  // namespace cordon
