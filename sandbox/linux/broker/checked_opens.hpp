#pragma once

// Opens of files that the broker has located. Without mounts no open may continue in the kernel, since a
// second thread could swap its path (TOCTOU). The broker then opens everything, with more rights than the
// command may have, so it also decides about devices and /proc.

#include "sandbox/linux/broker/handlers.hpp"

namespace cordon {

/// Fails where open would wait for a FIFO's reader or for a lease.
Fd open_without_blocking(int folder, const std::string& name, int flags, mode_t mode);

/// Gives the caller the target, which has been checked.
Reply reopen(const Call& call, Location& location, int flags);

/// Without mounts. `flags` ask for writing only if the target is a device, is in /proc, or has no name.
Reply open_if_readable(Context& context, const Call& call, Location& location, int flags);

}  // namespace cordon
