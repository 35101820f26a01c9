#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cordon::mcp {

/// A call's arguments as the user sees them in a question: canonical, printable and bounded. The longest
/// values are cut first, so that none can push another out of sight, and each cut is marked. Nothing if not
/// even the outermost keys fit.
std::optional<std::string> shown_arguments(std::string_view arguments);

}  // namespace cordon::mcp
