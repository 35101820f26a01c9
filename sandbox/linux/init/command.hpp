#pragma once

#include <sys/types.h>

#include "sandbox/linux/control/launch.hpp"
#include "sandbox/linux/control/messages.hpp"

namespace cordon {

/// The command's process has entered its Landlock domain and loaded its filter.
struct CommandConfined {
  /// The seccomp listener. `nullopt` without a broker.
  std::optional<Fd> listener;
};
CORDON_MEMBERS(CommandConfined, listener)

using FromCommand = std::variant<CommandConfined, control::Failed>;

/// Runs in the child that becomes the command. It sends FromCommand messages on `channel`, which a successful
/// exec closes.
[[noreturn]] void confine_and_exec(const control::Launch& launch, const Filter& filter, int channel,
                                   mode_t umask);

}  // namespace cordon
