#include "sandbox/linux/broker/checked_opens.hpp"

#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "base/text.hpp"
#include "sandbox/linux/broker/probes.hpp"
#include "sandbox/linux/broker/worker.hpp"

namespace cordon {
namespace {

constexpr unsigned kTerminalMajor = 5;
constexpr unsigned kMultiplexerMinor = 2;
constexpr unsigned kPseudoTerminalMajor = 136;

bool asks_for_writing(int flags) {
  return (flags & (O_ACCMODE | O_TRUNC)) != O_RDONLY;
}

/// The host has its terminals in the same folder, so those that the command makes are remembered.
Reply open_new_terminal(BrokerMemory& memory, const Call& call, Location& multiplexer, int flags) {
  Reply master = reopen(call, multiplexer, flags);
  if (master.kind != Reply::Kind::file) return master;
  unsigned number = 0;
  or_fail(ioctl(master.fd.get(), TIOCGPTN, &number));
  Fd peer(or_fail(ioctl(master.fd.get(), TIOCGPTPEER, O_PATH | O_CLOEXEC)));
  const std::lock_guard lock(memory.terminals_mutex);
  memory.own_terminals["/dev/pts/" + std::to_string(number)] = std::move(peer);
  return master;
}

/// `nullopt` if it is not the command's. A handle goes stale with its master, so a reused number opens
/// nothing.
std::optional<Location> own_terminal(Context& context, const std::string& path) {
  const std::lock_guard lock(context.memory->terminals_mutex);
  const auto found = context.memory->own_terminals.find(path);
  if (found == context.memory->own_terminals.end()) return std::nullopt;
  Location terminal =
      context.resolver.locate_descriptor(Fd(or_fail(fcntl(found->second.get(), F_DUPFD_CLOEXEC, 0))));
  return terminal.status.st_nlink > 0 ? std::optional(std::move(terminal)) : std::nullopt;
}

/// 0 if the thread has none.
dev_t controlling_terminal(int proc, const std::string& thread) {
  constexpr size_t kFieldAfterName = 4;
  const std::string line = read_file(thread + "/stat", 4096, proc).value_or("");
  const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), " ");
  return fields.size() > kFieldAfterName ? parse_unsigned(fields[kFieldAfterName]).value_or(0) : 0;
}

Reply open_device(Context& context, const Call& call, Location& device, int flags) {
  if (!device.folder && context.guard.is_stream(device)) return reopen(call, device, flags);
  // Elsewhere, as on a mount with nodev. In /dev, the `PathMap` shows only the allowed ones.
  if (device.owner != Owner::host || !is_within(device.path, "/dev") || is_within(device.path, "/dev/shm"))
    return Reply::error(EACCES);
  dev_t number = S_ISCHR(device.status.st_mode) ? device.status.st_rdev : 0;
  if (number == makedev(kTerminalMajor, kMultiplexerMinor))
    return open_new_terminal(*context.memory, call, device, flags);
  if (number == makedev(kTerminalMajor, 0)) {
    number = controlling_terminal(context.proc, std::to_string(call.thread()));
    if (number != 0 && number == controlling_terminal(context.proc, "self"))
      return reopen(call, device, flags);
    if (major(number) != kPseudoTerminalMajor) return Reply::error(ENXIO);
  }
  if (major(number) != kPseudoTerminalMajor || context.guard.is_stream(device))
    return reopen(call, device, flags);
  auto terminal = own_terminal(context, "/dev/pts/" + std::to_string(minor(number)));
  return terminal ? reopen(call, *terminal, flags) : Reply::error(ENOENT);
}

Reply open_in_procfs(const Context& context, const Call& call, Location& location, int flags) {
  if (!context.resolver.is_in_proc(location) || !context.resolver.is_commands_or_shared(call, location.path))
    return Reply::error(ENOENT);
  const Components names = components_of(location.path);
  // User 0 needs no capability to write the machine's settings, and those of its network.
  const bool is_of_process =
      names.size() > 2 && parse_unsigned(names[1]) && std::ranges::count(names, "net") == 0;
  return asks_for_writing(flags) && !is_of_process ? Reply::error(EROFS) : reopen(call, location, flags);
}

/// Gives a folder that has an empty entry for each one of `folder` that is in view.
Reply open_stand_in(const FileRules& rules, const Location& folder, int flags) {
  Fd stand_in(
      or_fail(open(rules.path_map.stand_ins().c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)));
  for (const std::string_view component : components_of(folder.path)) {
    const std::string name(component);
    mkdirat(stand_in.get(), name.c_str(), S_IRWXU);
    stand_in =
        Fd(or_fail(openat(stand_in.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)));
  }
  const Fd listing(open(magic_path(folder.target).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (const auto& [name, type] : list_folder(listing.get()).value_or(std::vector<FolderEntry>())) {
    const std::string path = join_path(folder.path, name);
    const Owner owner = place_of(rules, path).owner;
    const bool is_in_view = owner == Owner::host
                                ? can_be_found(rules, path, type)
                                : owner == Owner::way || std::ranges::count(rules.private_folders, path) > 0;
    if (!is_in_view) continue;
    type == FileType::folder ? mkdirat(stand_in.get(), name.c_str(), S_IRWXU)
                             : mknodat(stand_in.get(), name.c_str(), S_IFREG, 0);
  }
  return Reply::file(std::move(stand_in), (flags & O_CLOEXEC) != 0);
}

}  // namespace

Fd open_without_blocking(int folder, const std::string& name, int flags, mode_t mode) {
  Fd file(openat(folder, name.c_str(), flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, mode));
  if (file && (flags & O_NONBLOCK) == 0) or_fail(fcntl(file.get(), F_SETFL, flags));
  return file;
}

Reply reopen(const Call& call, Location& location, int flags) {
  flags &= ~(O_CREAT | O_EXCL | O_NOFOLLOW);
  const bool may_wait = (flags & O_NONBLOCK) == 0;
  const bool is_fifo = S_ISFIFO(location.status.st_mode);
  const bool waits_for_writer = may_wait && is_fifo && (flags & O_ACCMODE) == O_RDONLY;
  if (!waits_for_writer) {
    Fd file = open_without_blocking(AT_FDCWD, magic_path(location.target), flags, 0);
    if (file) return Reply::file(std::move(file), (flags & O_CLOEXEC) != 0);
    if (!may_wait || (errno != EWOULDBLOCK && !(errno == ENXIO && is_fifo))) return Reply::error(errno);
  }
  return Worker::defer(
      call, [flags, target = std::make_shared<Fd>(std::move(location.target))](Worker& worker) {
        worker.interruptible = true;
        const std::string path = magic_path(*target);
        const long opened = worker.retry([&] { return open(path.c_str(), flags | O_NOCTTY | O_CLOEXEC); });
        return Reply::file(Fd(or_fail(opened)), (flags & O_CLOEXEC) != 0);
      });
}

Reply open_if_readable(Context& context, const Call& call, Location& location, int flags) {
  if (const auto hidden = context.guard.check_read(location)) {
    throw Refused{.violation = {ViolationKind::file_read, std::string(call.name), location.path, hidden->rule,
                                hidden->grant},
                  .error = EPERM,
                  .open_flags = flags};
  }
  if (!location.target) {
    const int error = location.error != 0 ? location.error : ENOENT;
    note_not_found(context, call, location.path, error);
    return Reply::error(error);
  }
  const bool is_folder = location.type() == FileType::folder;
  if (!is_folder && (location.has_trailing_slash || (flags & O_DIRECTORY) != 0)) return Reply::error(ENOTDIR);
  if (location.type() == FileType::symlink) return Reply::error(ELOOP);
  if (S_ISCHR(location.status.st_mode) || S_ISBLK(location.status.st_mode))
    return open_device(context, call, location, flags);
  if (location.path.starts_with('/') && is_in_any_procfs(location))
    return open_in_procfs(context, call, location, flags);
  const FileRules& rules = context.guard.rules();
  const bool is_seen_in_part =
      is_folder && (location.owner == Owner::way ||
                    (location.owner == Owner::host && rules.hidden_by(components_of(location.path))));
  return is_seen_in_part ? open_stand_in(rules, location, flags) : reopen(call, location, flags);
}

}  // namespace cordon
