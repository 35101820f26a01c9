#pragma once

namespace cordon {

/// Builds the sandbox, starts the command and the broker, and reaps processes until the command ends.
/// HelperProcess has blocked every signal. With `has_namespaces`, it has put the caller in new user and PID
/// namespaces, with every capability.
[[noreturn]] void run_init(bool has_namespaces);

}  // namespace cordon
