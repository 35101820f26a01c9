#pragma once

#include <string>
#include <vector>

#include "gateway/wrap/config_document.hpp"
#include "gateway/wrap/text_edit.hpp"

namespace cordon {

/// A unified diff that keeps secrets off the screen: it has no lines of context, and on the lines that change
/// it redacts each value that is neither in `shown` nor inside one that is. The edits must touch only
/// shown values.
std::string unified_diff(const ConfigDocument& document, std::vector<TextEdit> edits,
                         const std::vector<const JsonNode*>& shown);

}  // namespace cordon
