#pragma once

#include <linux/filter.h>

#include <vector>

#include "base/fd.hpp"
#include "sandbox/linux/kernel/syscall_rules.hpp"

namespace cordon {

using Filter = std::vector<sock_filter>;

/// The command's filter allows what is not listed. `observed` are the calls that the broker handles; it also
/// gets the refused ones, to report them.
Filter build_command_filter(const FilterOptions& options, const std::vector<SyscallMatch>& observed);

/// Any other call fails with ENOSYS, upon which the C library falls back to an older one where it can.
Filter build_allow_list(const std::vector<SyscallMatch>& allowed);

/// Puts the calling thread under `filter`. Returns the listener if one is asked for.
Fd load_filter(const Filter& filter, bool with_listener);

/// The AUDIT_ARCH_ value of this machine's own ABI.
std::uint32_t native_architecture();

}  // namespace cordon
