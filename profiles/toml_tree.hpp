#pragma once

// Only toml_tree.cpp pays for toml++'s headers.

#include <string>
#include <string_view>

#include "profiles/json_document.hpp"

namespace cordon {

/// Tables become objects, in the order of the file, and dates become numbers. For a dotted key, `key_begin`
/// is at its last part. Throws an Error that gives the name and the line.
JsonNode parse_toml(std::string_view text, const std::string& name);

/// Valid TOML with its comments turned into spaces and its strings filled with quotes, so that every comma,
/// brace and line end that is left is syntax.
std::string toml_punctuation(std::string text);

}  // namespace cordon
