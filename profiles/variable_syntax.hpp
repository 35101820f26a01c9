#pragma once

// How `${...}` is written. variables.hpp gives the values.

#include <optional>
#include <string_view>

namespace cordon {

/// One `${kind:argument:-fallback}`, and the text around it.
struct Reference {
  std::string_view before;
  /// All that is between the braces.
  std::string_view name;
  std::string_view after;

  std::string_view kind() const;
  /// What follows the kind and its colon.
  std::string_view argument() const;
};

/// Throws an Error for a "${" that is not closed.
std::optional<Reference> first_reference(std::string_view text);

/// Whether `text` uses `${ifSecret:PATH}`, which has a value only where the file holds a secret.
bool depends_on_secret(std::string_view text);
/// Throws an Error for an unknown or unclosed `${...}`, and for those that are nested too deep.
void require_known_variables(std::string_view text);

}  // namespace cordon
