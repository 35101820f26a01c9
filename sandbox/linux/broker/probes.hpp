// A file that the sandbox does not show is simply missing, and one that is not granted is on a read-only
// mount. The gateway is told which such files the command has looked at, so that it can explain a failure.
// Nothing here enforces anything.
#pragma once

#include "sandbox/linux/broker/handlers.hpp"

namespace cordon {

/// The call finds nothing at `path`. Does nothing where the sandbox would show the host's file. It may end
/// the handler with a Refused that has `error`.
void note_not_found(const Context& context, const Call& call, const std::string& path, int error = 0,
                    ViolationKind kind = ViolationKind::file_read);

/// The call is told that it may not write at `location`. Does nothing if the rules allow that.
void note_not_writable(const Context& context, const Call& call, const Location& location, int error = 0);

}  // namespace cordon
