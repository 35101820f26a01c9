#pragma once

#include <cstdint>

namespace cordon {

/// Makes the caller's capabilities ambient, so that they outlast an exec by a user other than root. Makes
/// only system calls. False, with errno set, on failure.
bool keep_capabilities_across_exec();

/// Drops every capability outside the mask `keep` for good, sets no_new_privs, and verifies the result.
void drop_capabilities(std::uint64_t keep);

}  // namespace cordon
