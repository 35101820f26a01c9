#pragma once

// Checks a caller's input before a back end sees it. Both functions throw an Error.

#include "cordon/sandbox.hpp"

namespace cordon {

void require_valid(const Command& command);
/// `policy`, with this process's folders where it names none.
Policy validated(Policy policy);

}  // namespace cordon
