#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

/// The size at which the audit log rotates, and the most that its oldest file keeps.
inline constexpr size_t kAuditFileBytes = size_t{8} << 20;

/// The lines that fit in `budget` bytes, in their order. Each server has an equal share for its newest lines,
/// of which its violations may claim half. What one leaves unused goes to the others.
std::string fair_share_of(std::string_view lines, size_t budget);

/// Moves each of `paths`, oldest first, to the name before it, if the newest is full. The oldest two are
/// merged by `fair_share_of`. It waits for nobody: if another process is at it, it does nothing. Throws an
/// Error.
void rotate_audit_log(const std::vector<std::string>& paths);

}  // namespace cordon
