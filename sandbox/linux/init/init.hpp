#pragma once

namespace cordon {

/// Builds the sandbox, starts the command and the broker, and reaps processes until the command ends.
/// HelperProcess has put the caller in new user and PID namespaces, with every capability and every signal
/// blocked.
[[noreturn]] void run_init();

}  // namespace cordon
