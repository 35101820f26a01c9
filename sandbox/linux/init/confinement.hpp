// What init and the broker, which is a thread of init, may still do once the command runs. docs/security.md
// says what this leaves to an attacker who takes the broker over.
#pragma once

#include "sandbox/linux/control/launch.hpp"
#include "sandbox/linux/kernel/landlock.hpp"

namespace cordon {

/// Init's seccomp allow-list.
std::vector<SyscallMatch> init_syscalls(const FilterOptions& options);

/// Init's Landlock domain. The command's is nested in it, or the broker could not read the command's memory.
/// If there is a new root, call it inside.
LandlockDomain init_domain(const control::Launch& launch);

}  // namespace cordon
