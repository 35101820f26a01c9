#include "sandbox/linux/control/launch.hpp"

#include <sys/socket.h>

#include "sandbox/linux/control/messages.hpp"

// In the global namespace, with the kernel's struct, for argument-dependent look-up.
CORDON_MEMBERS(sock_filter, code, jump_if_true, jump_if_false, operand)

namespace cordon {

CORDON_LAST_VALUE(PathPattern::Case, ignored)
CORDON_LAST_VALUE(RuleSource::Kind, installation)
CORDON_LAST_VALUE(MountStep::Kind, symlink)
CORDON_MEMBERS(RuleSource, kind, entry)
CORDON_LAST_VALUE(GitPath::Role, argument)
CORDON_MEMBERS(GitPath, role, path, key)
CORDON_MEMBERS(FileRule, pattern, source, unless_folder)
CORDON_MEMBERS(HomeRules, users_folders, shown, own_home, reachable)
CORDON_MEMBERS(SuspendedGrants, read, write, reason)
CORDON_MEMBERS(PathMap, run_folder, home_copy, generated, visible, reachable, runnable, writable_roots)
CORDON_MEMBERS(FileRules, deny_read, allow_read, implied_read, allow_write, deny_write, protect,
               allow_protected, allow_socket, pinned_symlinks, passable_symlinks, private_folders,
               kept_folders, unprotected_folders, private_home, suspended, home, user_git_paths, path_map)
CORDON_MEMBERS(MountStep, kind, path, is_folder, text, parent_tmpfs, parent_is_read_only, unless_present,
               is_listable, is_read_only, is_executable, replaces)
CORDON_MEMBERS(Limits, memory_mib, processes, open_files)
CORDON_MEMBERS(FilterOptions, brokered, observe_reads, allow_all_unix_sockets, allow_nested_user_namespaces,
               shares_process_group, limits, observe_probes, asks_access, asks_at_stat, has_namespaces,
               makes_sockets, judges_signals)

namespace control {

CORDON_MEMBERS(Launch, rules, writable_roots, mounts, working_directory, landlock_abi, architecture, options,
               arguments, environment, rename_lock_file, grantable_folders)
CORDON_MEMBERS(LiveRules, files, version, has_shadowed_folders)
CORDON_MEMBERS(Filters, for_command, for_init)

void encode(Encoder& encoder, const PathPattern& pattern) {
  encoder.put(pattern.base());
  encoder.put(pattern.glob());
  encoder.put(pattern.letter_case());
}

void decode(Decoder& decoder, PathPattern& pattern) {
  std::string base;
  std::string glob;
  PathPattern::Case letter_case{};
  decoder.get(base);
  decoder.get(glob);
  decoder.get(letter_case);
  pattern = PathPattern(base, glob, letter_case);
}

void encode(Encoder& encoder, const RuleList& rules) {
  encoder.put(rules.all());
}

void decode(Decoder& decoder, RuleList& rules) {
  std::vector<FileRule> all;
  decoder.get(all);
  for (FileRule& rule : all) rules.push_back(std::move(rule));
}

void send_launch(int channel, const Launch& launch) {
  Encoder encoder;
  // Generated files can be large, and memory that is never written costs nothing.
  encoder.bytes.reserve(size_t{1} << 20);
  encoder.put(launch);
  send_in_pieces(channel, encoder.bytes);
}

void send_filters(int channel, const Filters& filters) {
  Encoder encoder;
  encoder.put(filters);
  send_in_pieces(channel, encoder.bytes);
}

bool replace_rules(int channel, const LiveRules& rules) try {
  const Fd answers = ask<ToInit>(channel, ReplaceRules{});
  constexpr timeval kTimeout{.tv_sec = 10, .tv_usec = 0};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    setsockopt(answers.get(), SOL_SOCKET, option, &kTimeout, sizeof kTimeout);
  Encoder encoder;
  encoder.put(rules);
  if (!send_in_pieces(answers.get(), encoder.bytes)) return false;
  char answer = 0;
  return TEMP_FAILURE_RETRY(recv(answers.get(), &answer, 1, 0)) > 0;
} catch (const Error&) {
  return false;
}

LiveRules receive_rules(int channel) {
  return Decoder(receive_in_pieces(channel), {}).finish<LiveRules>();
}

Launch receive_launch(int channel) {
  return Decoder(receive_in_pieces(channel), {}).finish<Launch>();
}

Filters receive_filters(int channel) {
  return Decoder(receive_in_pieces(channel), {}).finish<Filters>();
}

}  // namespace control
}  // namespace cordon
