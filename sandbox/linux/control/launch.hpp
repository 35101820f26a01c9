// The gateway's large messages. Init starts with no arguments and no environment, so this is all it knows.
#pragma once

#include "sandbox/linux/kernel/seccomp.hpp"
#include "sandbox/plan/mount_plan.hpp"

namespace cordon::control {

struct Launch {
  FileRules rules;
  std::vector<std::string> writable_roots;
  std::vector<MountStep> mounts;
  std::string working_directory;
  int landlock_abi = 0;
  /// See `native_architecture`.
  std::uint32_t architecture = 0;
  FilterOptions options;
  std::vector<std::string> arguments;
  /// The command's, as NAME=value.
  std::vector<std::string> environment;
  /// Empty for none; see RenameLock.
  std::string rename_lock_file;
  /// Where later rules may let the broker write.
  std::vector<std::string> grantable_folders = {};
};

/// They follow the Launch, so that the gateway compiles them while init mounts.
struct Filters {
  Filter for_command;
  Filter for_init;
};

/// What the broker judges by. It starts with the Launch's rules, as version 0.
struct LiveRules {
  FileRules files;
  std::uint64_t version = 0;
  /// A working directory or descriptor may then be on a mount that another has replaced.
  bool has_shadowed_folders = false;
};

// A failure to send shows as init's Failed message, or as the end of the channel.
void send_launch(int channel, const Launch& launch);
void send_filters(int channel, const Filters& filters);
/// Waits for init. False if it has ended, cannot be reached, or does not answer.
[[nodiscard]] bool replace_rules(int channel, const LiveRules& rules);
// These throw an Error.
LiveRules receive_rules(int channel);
Launch receive_launch(int channel);
Filters receive_filters(int channel);

}  // namespace cordon::control
