// open and exec. Opens for writing are done here, because Landlock lets the command do none itself. Where
// mounts enforce the read rules, a read is checked only to report it and give a clear error. For the rest,
// see checked_opens.hpp.

#include <linux/openat2.h>

#include <algorithm>
#include <memory>

#include "sandbox/linux/broker/checked_opens.hpp"
#include "sandbox/linux/broker/host_changes.hpp"
#include "sandbox/linux/broker/lookups.hpp"
#include "sandbox/linux/broker/probes.hpp"
#include "sandbox/linux/broker/worker.hpp"

namespace cordon {
namespace {

constexpr int kTemporaryFile = O_TMPFILE & ~O_DIRECTORY;

bool has(int flags, int wanted) {
  return (flags & wanted) == wanted;
}

Reply continue_if_readable(Context& context, const Call& call, const Location& location,
                           int error_if_hidden) {
  if (const auto hidden = context.guard.check_read(location)) {
    throw Refused{
        {ViolationKind::file_read, std::string(call.name), location.path, hidden->rule, hidden->grant},
        error_if_hidden};
  }
  if (!location.target) note_not_found(context, call, location.path);
  if (!location.target && context.guard.rules().is_reopened_by_glob(components_of(location.path))) {
    return Worker::defer(call, [path = normal_path(control::clipped(location.path))](Worker& worker) {
      worker.ask(control::MountReopenedPath{path});
      return Reply::continue_in_kernel();
    });
  }
  // The kernel would look in the old mount, which may have the file.
  if (!location.target && location.is_rebased)
    return Reply::error(location.error != 0 ? location.error : ENOENT);
  return Reply::continue_in_kernel();
}

Reply open_for_reading(Context& context, const Call& call, Location& location, int flags) {
  return context.options.has_namespaces ? continue_if_readable(context, call, location, EPERM)
                                        : open_if_readable(context, call, location, flags);
}

/// The fast path for an allowed read of a path without symlinks, which is what nearly all reads are. It makes
/// half as many system calls as `Resolver::locate`. `nullopt` means that the full check is needed.
std::optional<Reply> try_simple_read(Context& context, const Call& call, int folder, const std::string& path,
                                     int flags) {
  auto simple = context.resolver.locate_simple(call, folder, path);
  if (!simple) return std::nullopt;
  if (!context.options.has_namespaces) {
    if (simple->target) or_fail(fstat(simple->target.get(), &simple->status));
    return open_if_readable(context, call, *simple, flags);
  }
  const FileRules& rules = context.guard.rules();
  if (check_access(rules, {.act = FileAccess::Act::read, .path = simple->path})) return std::nullopt;
  if (!simple->target) {
    if (rules.is_reopened_by_glob(components_of(simple->path))) return std::nullopt;
    note_not_found(context, call, simple->path);
  }
  return Reply::continue_in_kernel();
}

Reply create(Context& context, const Call& call, const Location& location, int flags, mode_t mode) {
  if (location.has_trailing_slash) return Reply::error(EISDIR);
  context.guard.require_change(call, location, FileType::other);
  Fd file = open_without_blocking(location.folder.get(), location.name, flags | O_NOFOLLOW,
                                  call.masked(mode, location.folder));
  if (!file) return Reply::error(errno);
  // A device may have been moved there meanwhile, and no mount has nodev.
  if (struct stat status{};
      !context.options.has_namespaces && !has(flags, O_EXCL) &&
      (fstat(file.get(), &status) != 0 || S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)))
    return Reply::error(EACCES);
  return Reply::file(std::move(file), has(flags, O_CLOEXEC));
}

Reply create_nameless(Context& context, const Call& call, Location& folder, int flags, mode_t mode) {
  if (folder.type() != FileType::folder) return Reply::error(ENOTDIR);
  Location inside;
  inside.status = folder.status;
  inside.owner = folder.owner;
  inside.path = join_path(folder.path, "#tmpfile");
  context.guard.require_change(call, context.guard.is_private(folder) ? folder : inside, FileType::other);
  mode = call.masked(mode, folder.target);
  return Reply::file(Fd(or_fail(openat(folder.target.get(), ".", flags | O_CLOEXEC, mode))),
                     has(flags, O_CLOEXEC));
}

Reply create_on_host(Context& context, const Call& call, const Location& location, int flags, mode_t mode) {
  if (location.has_trailing_slash) return Reply::error(EISDIR);
  context.guard.require_change(call, location, FileType::other);
  // Writable at first, so that it can be opened whatever its mode is to be.
  const int error = change_on_host(control::ChangeOnHost::Act::make_file, location, S_IRUSR | S_IWUSR);
  if (error != 0 && (error != EEXIST || has(flags, O_EXCL))) return Reply::error(error);
  Location made = context.resolver.locate(call, AT_FDCWD, location.path, Follow::never);
  if (!made.target || !S_ISREG(made.status.st_mode)) return Reply::error(made.target ? EISDIR : EIO);
  context.guard.require_change(call, made, FileType::other);
  Fd file =
      open_without_blocking(AT_FDCWD, magic_path(made.target), flags & ~(O_CREAT | O_EXCL | O_NOFOLLOW), 0);
  if (!file) return Reply::error(errno);
  // A file system without modes refuses this, where the open itself would have worked.
  if (error == 0 && fchmodat(AT_FDCWD, magic_path(made.target).c_str(), mode & ~call.umask(), 0) != 0 &&
      errno != EPERM)
    return Reply::error(errno);
  return Reply::file(std::move(file), has(flags, O_CLOEXEC));
}

/// uv keeps an empty `.git` in its cache, to stop git's search for a repository, and opens it for writing at
/// each start. It gets the file, but a descriptor that cannot fill it.
std::optional<Reply> open_cache_marker(Context& context, const Location& location, int flags) {
  const bool is_empty =
      !location.target || (S_ISREG(location.status.st_mode) && location.status.st_size == 0);
  if (location.name != ".git" || !location.folder || !is_empty || !has(flags, O_CREAT) ||
      has(flags, O_EXCL) || !name_of(parent_of(location.path)).starts_with("sdists-") ||
      type_at("../CACHEDIR.TAG", location.folder.get()) == FileType::missing)
    return std::nullopt;
  // A folder of that name is allowed wherever nothing but the name is in the way.
  if (!context.guard.check_change(location, FileType::other) ||
      context.guard.check_change(location, FileType::folder))
    return std::nullopt;
  Fd file =
      open_without_blocking(location.folder.get(), location.name, O_RDONLY | O_CREAT | O_NOFOLLOW, 0644);
  return file ? Reply::file(std::move(file), has(flags, O_CLOEXEC)) : Reply::error(errno);
}

Reply open_for_writing(Context& context, const Call& call, Location& location, int flags, mode_t mode) {
  Guard& guard = context.guard;
  if (has(flags, O_CREAT) && divert_to_host(context, call, location) && !location.target)
    return create_on_host(context, call, location, flags, mode);
  if (!location.target && !has(flags, O_CREAT) && !guard.check_read(location))
    note_not_found(context, call, location.path, location.error != 0 ? location.error : ENOENT);
  guard.require_folder(call, location);
  if (auto marker = open_cache_marker(context, location, flags)) return std::move(*marker);
  if (!location.target && has(flags, O_CREAT)) return create(context, call, location, flags, mode);
  if (has(flags, O_CREAT) && location.has_trailing_slash) return Reply::error(EISDIR);
  guard.require_target(call, location);
  if (has(flags, kTemporaryFile)) return create_nameless(context, call, location, flags, mode);
  if (has(flags, O_CREAT | O_EXCL)) return Reply::error(EEXIST);
  if (location.type() == FileType::folder) return Reply::error(EISDIR);
  if (has(flags, O_DIRECTORY)) return Reply::error(ENOTDIR);
  if (location.type() == FileType::symlink) return Reply::error(ELOOP);
  if (location.type() == FileType::socket) return Reply::error(ENXIO);

  const bool reads_only = (flags & O_ACCMODE) == O_RDONLY;
  if (reads_only && !has(flags, O_TRUNC)) return open_for_reading(context, call, location, flags);
  // Devices and /proc files depend on the process that opens them, so the call continues in the kernel if it
  // can. Landlock allows the harmless ones.
  const mode_t type = location.status.st_mode;
  if (S_ISCHR(type) || S_ISBLK(type) || is_in_any_procfs(location) || !location.path.starts_with('/')) {
    if (!context.options.has_namespaces) return open_if_readable(context, call, location, flags);
    // Before ABI 3, Landlock would not stop a swapped path from being truncated through a read-only open.
    const bool unguarded = context.landlock_abi < 3 && has(flags, O_TRUNC) &&
                           (flags & O_ACCMODE) != O_WRONLY && (flags & O_ACCMODE) != O_RDWR;
    return unguarded ? Reply::error(EACCES) : Reply::continue_in_kernel();
  }
  if (!guard.is_output_stream(location)) guard.require_change(call, location, FileType::other);
  // Another user's file is opened by name, so that the kernel applies fs.protected_regular.
  if (has(flags, O_CREAT) && location.folder && S_ISREG(type) && location.status.st_uid != geteuid()) {
    location.target.reset();  // It may be gone by then.
    return create(context, call, location, flags, mode);
  }
  return reopen(call, location, flags);
}

Reply open_path(Context& context, const Call& call, int folder, const std::string& path, int flags,
                mode_t mode, bool in_root = false) {
  report_if_out_of_descriptors(context, call, 1);
  if (has(flags, O_PATH)) return Reply::continue_in_kernel();
  const bool writes = (flags & (O_ACCMODE | O_CREAT | O_TRUNC | kTemporaryFile)) != 0;
  if (!writes && !context.options.observe_reads) return Reply::continue_in_kernel();
  if (has(flags, O_CREAT | O_DIRECTORY)) return Reply::error(EINVAL);
  if (auto reply = writes || in_root ? std::nullopt : try_simple_read(context, call, folder, path, flags))
    return std::move(*reply);
  const Follow follow = has(flags, O_CREAT | O_EXCL) ? Follow::never
                        : has(flags, O_NOFOLLOW)     ? Follow::no
                                                     : Follow::yes;
  Location location = context.resolver.locate(call, folder, path, follow, in_root);
  if (writes) return open_for_writing(context, call, location, flags, mode);
  // `mkdir -p` opens a folder that it has made in this way.
  if (has(flags, O_NOFOLLOW | O_DIRECTORY) && follow_planted_symlink(context, call, location))
    location.is_rebased = true;
  const bool is_plain =
      S_ISDIR(location.status.st_mode) || (S_ISREG(location.status.st_mode) && !location.has_trailing_slash);
  if (context.options.has_namespaces && location.is_rebased && location.target && is_plain &&
      !is_in_any_procfs(location) && !context.guard.check_read(location))
    return reopen(call, location, flags);
  return open_for_reading(context, call, location, flags);
}

Reply open_argument(Context& context, const Call& call, int folder, size_t path, int flags, size_t mode) {
  return open_path(context, call, folder, call.read_string(call.arg(path)), flags,
                   static_cast<mode_t>(call.arg(mode)));
}

Reply open_how_argument(Context& context, const Call& call) {
  // Its flags are in memory, so O_TRUNC could be added after the check (TOCTOU).
  if (context.landlock_abi < 3) return Reply::error(ENOSYS);
  constexpr size_t kMaxSize = 4096;
  const size_t size = call.arg(3);
  if (size < sizeof(open_how) || size > kMaxSize) return Reply::error(size > kMaxSize ? E2BIG : EINVAL);
  std::vector<std::uint64_t> words(kMaxSize / sizeof(std::uint64_t));
  call.read(call.arg(2), words.data(), size);
  if (std::any_of(words.begin() + 3, words.end(), [](auto word) { return word != 0; }))
    return Reply::error(E2BIG);
  const open_how how{words[0], words[1], words[2]};
  // This has the kernel validate the flags, which it does before it looks at the path.
  if (syscall(SYS_openat2, -1, "", &how, sizeof how) < 0 && errno != ENOENT) return Reply::error(errno);
  const int flags = static_cast<int>(how.flags);
  const std::string path = call.read_string(call.arg(1));
  if (how.resolve != 0) {
    // The kernel also says whether the path obeys the caller's own RESOLVE_ flags.
    const bool ignores_folder = path.starts_with('/') && (how.resolve & RESOLVE_IN_ROOT) == 0;
    const Fd folder = ignores_folder ? Fd() : call.descriptor(call.int_arg(0));
    const int last = has(flags, O_NOFOLLOW) || has(flags, O_CREAT | O_EXCL) ? O_NOFOLLOW : 0;
    if (!open_resolving(ignores_folder ? AT_FDCWD : folder.get(), path, static_cast<unsigned>(O_PATH | last),
                        how.resolve) &&
        (errno == EXDEV || errno == ELOOP || errno == EAGAIN)) {
      return Reply::error(errno);
    }
  }
  return open_path(context, call, call.int_arg(0), path, flags, static_cast<mode_t>(how.mode),
                   (how.resolve & RESOLVE_IN_ROOT) != 0);
}

// Observed even when nothing is hidden. That makes an exec wait until the broker has closed its descriptor
// for a program that was just written, which would otherwise fail with ETXTBSY now and then.
Reply execute(Context& context, const Call& call, int folder, size_t index) {
  if (!context.options.observe_reads) return Reply::continue_in_kernel();
  const Location program = context.locate_at(call, folder, index, AT_EMPTY_PATH);
  if (!context.options.has_namespaces) return execute_if_runnable(context, call, program, folder, index);
  // A search along PATH gives up at EPERM, but goes on after EACCES.
  return continue_if_readable(context, call, program, EACCES);
}

void add_open(std::vector<Handler>& handlers, const Handler& handler, unsigned flags_argument,
              bool observe_reads) {
  if (observe_reads) {
    handlers.push_back(handler);
    return;
  }
  for (const int flag : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) {
    handlers.push_back(handler);
    handlers.back().match.conditions = {equals(flags_argument, flag, flag)};
  }
}

}  // namespace

std::vector<Handler> open_handlers(const FilterOptions& options) {
  std::vector<Handler> handlers;
  add_open(handlers,
           {{CORDON_CALL(openat)},
            [](Context& context, const Call& call) {
              return open_argument(context, call, call.int_arg(0), 1, call.int_arg(2), 3);
            }},
           2, options.observe_reads);
#ifdef SYS_open
  add_open(handlers,
           {{CORDON_CALL(open)},
            [](Context& context, const Call& call) {
              return open_argument(context, call, AT_FDCWD, 0, call.int_arg(1), 2);
            }},
           1, options.observe_reads);
  handlers.push_back({{CORDON_CALL(creat)}, [](Context& context, const Call& call) {
                        return open_argument(context, call, AT_FDCWD, 0, O_CREAT | O_WRONLY | O_TRUNC, 1);
                      }});
#endif
  if (options.has_namespaces) handlers.push_back({{CORDON_CALL(openat2)}, open_how_argument});
  handlers.push_back(
      {.match = {CORDON_CALL(execve)},
       .handle = [](Context& context, const Call& call) { return execute(context, call, AT_FDCWD, 0); },
       .may_continue = true});
  handlers.push_back({.match = {CORDON_CALL(execveat)},
                      .handle = [](Context& context,
                                   const Call& call) { return execute(context, call, call.int_arg(0), 1); },
                      .may_continue = true});
  return handlers;
}

}  // namespace cordon
