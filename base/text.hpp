#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon {

inline constexpr size_t npos = std::string_view::npos;

/// The non-empty pieces of `text` between any of `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
/// With its newline, if it has one.
std::string_view first_line(std::string_view text);
/// `list` has spaces between its words.
bool is_one_of(std::string_view word, std::string_view list);
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
bool equals_ignoring_case(std::string_view a, std::string_view b);
inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// `from` must not be empty.
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// Digits only: no sign, space or prefix.
std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);

/// Only letters, digits and "_", as in a variable's name.
bool is_identifier(std::string_view name);
/// How many letters must be added, removed or replaced to turn one text into the other.
size_t edit_distance(std::string_view a, std::string_view b);

/// Calls `tell` with each text of `now` that `before` lacks.
void for_each_new(const std::vector<std::string>& before, const std::vector<std::string>& now,
                  const std::function<void(const std::string&)>& tell);

}  // namespace cordon
