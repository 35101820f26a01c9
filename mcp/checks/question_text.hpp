#pragma once

// The text of a server's question, which must not pass for Cordon's "[cordon] ...".

#include <string>
#include <string_view>

namespace cordon::mcp {

/// Whether `text` has only what cannot be drawn as Cordon's mark: printable ASCII without square brackets,
/// markup or Cordon's name. It is an allow-list, because look-alike characters are too many to list.
bool is_plain_text(std::string_view text);

/// `text` without Cordon's mark, and with the characters spelled out that could disguise the mark, or erase
/// or reorder a label before it.
std::string without_disguise(std::string_view text);

}  // namespace cordon::mcp
