#pragma once

#include <linux/filter.h>

#include <vector>

#include "base/fd.hpp"
#include "sandbox/linux/kernel/syscall_rules.hpp"

namespace cordon {

using Filter = std::vector<sock_filter>;

/// `observed` lists the calls that go to the broker, beside the refused ones.
Filter build_filter(const FilterOptions& options, const std::vector<SyscallMatch>& observed);

/// Puts the calling thread under `filter`. Returns the listener if one is asked for.
Fd load_filter(const Filter& filter, bool with_listener);

/// Whether a call was made through the machine's own ABI, and not as i386, x32 or 32-bit Arm.
bool is_native_call(std::uint32_t architecture, int number);

}  // namespace cordon
