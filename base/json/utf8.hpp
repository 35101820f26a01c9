#pragma once

#include <string_view>

namespace cordon::json {

/// Whether `quote` keeps all of `text`. An encoded surrogate is not UTF-8. Link `cordon::json` for it.
bool is_utf8(std::string_view text);

}  // namespace cordon::json
