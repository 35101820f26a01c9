#include "sandbox/linux/broker/lookups.hpp"

#include <linux/limits.h>
#include <sys/inotify.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/text.hpp"
#include "sandbox/linux/broker/checked_opens.hpp"
#include "sandbox/linux/broker/probes.hpp"

namespace cordon {
namespace {

/// A call's path, and how it is to be resolved.
struct PathOf {
  int folder;
  size_t index;
  bool follows = true;
};

PathOf path_at(const Call& call, int flags) {
  return {.folder = call.int_arg(0), .index = 1, .follows = (flags & AT_SYMLINK_NOFOLLOW) == 0};
}

constexpr PathOf kFirstPath{AT_FDCWD, 0};
constexpr PathOf kFirstPathItself{AT_FDCWD, 0, false};

/// Goes by the path's text, so that nearly all calls are passed on without a look at the file system.
bool kernel_can_answer(const FileRules& rules, const Call& call, int folder, const std::string& path) {
  if (path.empty()) return true;
  const std::string whole = normal_path(
      path.starts_with('/') ? path : join_path(call.path_of_descriptor(folder).value_or("/"), path));
  const Place place = place_of(rules, whole);
  return place.owner == Owner::host && place.real == whole &&
         !rules.hidden_by(components_of(whole), FileType::other);
}

/// Ends the call if the command is to find nothing there.
void require_found(const Context& context, const Call& call, const Location& at) {
  const FileRules& rules = context.guard.rules();
  if (at.target &&
      (at.owner != Owner::host || !at.path.starts_with('/') || can_be_found(rules, at.path, at.type()))) {
    if (at.has_trailing_slash && at.type() != FileType::folder) throw CallError{ENOTDIR};
    return;
  }
  const int error = at.error != 0 ? at.error : ENOENT;
  if (context.options.observe_probes) note_not_found(context, call, at.path, error);
  throw CallError{error};
}

/// Has `answer` make the call on the located file, unless the kernel would find the same.
template <typename Answer>
Reply look_up(Context& context, const Call& call, PathOf where, const Answer& answer) {
  if (call.arg(where.index) == 0) return Reply::continue_in_kernel();
  const std::string path = call.read_string(call.arg(where.index));
  if (kernel_can_answer(context.guard.rules(), call, where.folder, path)) return Reply::continue_in_kernel();
  Location at = context.resolver.locate(call, where.folder, path, where.follows ? Follow::yes : Follow::no);
  require_found(context, call, at);
  return at.is_rebased ? answer(at) : Reply::continue_in_kernel();
}

Reply with_result(const Call& call, std::uint64_t address, const void* bytes, size_t size, long result) {
  call.write(address, bytes, size);
  return Reply::result(result);
}

Reply answer_stat(Context& context, const Call& call, PathOf where) {
  return look_up(context, call, where, [&](const Location& at) {
    return with_result(call, call.arg(where.index + 1), &at.status, sizeof at.status, 0);
  });
}

Reply answer_statx(Context& context, const Call& call) {
  return look_up(context, call, path_at(call, call.int_arg(2)), [&](const Location& at) {
    struct statx status {};
    or_fail(statx(at.target.get(), "", call.int_arg(2) | AT_EMPTY_PATH, static_cast<unsigned>(call.arg(3)),
                  &status));
    return with_result(call, call.arg(4), &status, sizeof status, 0);
  });
}

Reply answer_statfs(Context& context, const Call& call) {
  return look_up(context, call, kFirstPath, [&](const Location& at) {
    struct statfs status {};
    or_fail(fstatfs(at.target.get(), &status));
    return with_result(call, call.arg(1), &status, sizeof status, 0);
  });
}

Reply answer_readlink(Context& context, const Call& call, int folder, size_t index) {
  return look_up(context, call, {folder, index, false}, [&](const Location& at) {
    const int room = call.int_arg(index + 2);
    // A magic link's text depends on who reads it.
    if (context.resolver.is_in_proc(at)) return Reply::continue_in_kernel();
    const auto text = at.type() == FileType::symlink ? read_symlink("", at.target.get()) : std::nullopt;
    if (!text || room <= 0) return Reply::error(EINVAL);
    const size_t size = std::min(text->size(), static_cast<size_t>(room));
    return with_result(call, call.arg(index + 1), text->data(), size, static_cast<long>(size));
  });
}

/// getxattr, or without a name listxattr.
Reply answer_attributes(Context& context, const Call& call, PathOf where, bool has_name) {
  return look_up(context, call, where, [&](const Location& at) {
    const size_t buffer = has_name ? 2 : 1;
    std::string bytes(std::min<size_t>(call.arg(buffer + 1), XATTR_SIZE_MAX), '\0');
    const std::string path = magic_path(at.target);
    const long size = or_fail(
        has_name ? getxattr(path.c_str(), call.read_string(call.arg(1)).c_str(), bytes.data(), bytes.size())
                 : listxattr(path.c_str(), bytes.data(), bytes.size()));
    return with_result(call, call.arg(buffer), bytes.data(),
                       std::min(bytes.size(), static_cast<size_t>(size)), size);
  });
}

/// Programs choose where to write by this, so it answers as a read-only mount would.
Reply answer_access(Context& context, const Call& call, PathOf where) {
  const int mode = call.int_arg(where.index + 1);
  const auto ask_kernel = [&](const Location& at) {
    return Reply::result(faccessat(AT_FDCWD, magic_path(at.target).c_str(), mode, 0));
  };
  if ((mode & W_OK) == 0) return look_up(context, call, where, ask_kernel);
  const std::string path = call.read_string(call.arg(where.index));
  if (path.empty()) return Reply::continue_in_kernel();
  const Location at =
      context.resolver.locate(call, where.folder, path, where.follows ? Follow::yes : Follow::no);
  require_found(context, call, at);
  Reply unconfined = ask_kernel(at);
  const bool is_stored = S_ISREG(at.status.st_mode) || S_ISDIR(at.status.st_mode);
  if (unconfined.kind == Reply::Kind::error || !is_stored || !context.guard.check_change(at, at.type()))
    return unconfined;
  note_not_writable(context, call, at, EROFS);
  return Reply::error(EROFS);
}

/// For the calls that the broker cannot make in the caller's place.
void require_kernel_finds(const Context& context, const Call& call, const Location& at, PathOf where,
                          bool needs_same_file) {
  const std::string path = call.read_string(call.arg(where.index));
  const Fd folder = path.starts_with('/') ? Fd() : call.descriptor(where.folder);
  const auto found = id_at(path, where.follows ? 0 : AT_SYMLINK_NOFOLLOW, folder.get());
  if (found && (!needs_same_file || *found == FileId(at.status.st_dev, at.status.st_ino))) return;
  report({ViolationKind::syscall, std::string(call.name), at.path,
          "without namespaces, this call needs the file's real path, " +
              place_of(context.guard.rules(), at.path).real + "; use $TMPDIR or $HOME"});
  throw CallError{EACCES};
}

/// From the host's folder of that name, the broker leads the later calls to the sandbox's own.
Reply answer_chdir(Context& context, const Call& call) {
  return look_up(context, call, kFirstPath, [&](const Location& at) {
    require_kernel_finds(context, call, at, kFirstPath, false);
    return Reply::continue_in_kernel();
  });
}

Reply answer_watch(Context& context, const Call& call) {
  const PathOf where{AT_FDCWD, 1, (call.arg(2) & IN_DONT_FOLLOW) == 0};
  if (kernel_can_answer(context.guard.rules(), call, AT_FDCWD, call.read_string(call.arg(1))))
    return Reply::continue_in_kernel();
  const Location at = context.locate(call, AT_FDCWD, 1, where.follows ? Follow::yes : Follow::no);
  require_found(context, call, at);
  if (at.owner == Owner::host && context.guard.rules().hidden_by(components_of(at.path), at.type()))
    return Reply::error(EACCES);
  // A generated file does not change, so a watch on the host's does no harm.
  if (at.is_rebased && at.owner != Owner::cordon) require_kernel_finds(context, call, at, where, true);
  return Reply::continue_in_kernel();
}

/// The kernel passes no O_PATH descriptor on, so the caller gets one that is open for reading.
Reply answer_path_open(Context& context, const Call& call, int folder, size_t index) {
  const int flags = call.int_arg(index + 1);
  report_if_out_of_descriptors(context, call, 1);
  return look_up(context, call, {folder, index, (flags & O_NOFOLLOW) == 0}, [&](Location& at) {
    const bool is_stored = S_ISREG(at.status.st_mode) || S_ISDIR(at.status.st_mode);
    if (!is_stored || context.guard.check_read(at)) return Reply::continue_in_kernel();
    return open_if_readable(context, call, at, flags & (O_CLOEXEC | O_DIRECTORY));
  });
}

void add_metadata_handlers(std::vector<Handler>& handlers) {
  // With AT_EMPTY_PATH it is an fstat.
  handlers.insert(
      handlers.end(),
      {
          {{CORDON_CALL(newfstatat), {equals(3, 0, AT_EMPTY_PATH)}},
           [](Context& context, const Call& call) {
             return answer_stat(context, call, path_at(call, call.int_arg(3)));
           }},
          {{CORDON_CALL(statx), {equals(2, 0, AT_EMPTY_PATH)}}, answer_statx},
          {{CORDON_CALL(statfs)}, answer_statfs},
          {{CORDON_CALL(readlinkat)},
           [](Context& context, const Call& call) {
             return answer_readlink(context, call, call.int_arg(0), 1);
           }},
          {{CORDON_CALL(getxattr)},
           [](Context& context, const Call& call) {
             return answer_attributes(context, call, kFirstPath, true);
           }},
          {{CORDON_CALL(lgetxattr)},
           [](Context& context, const Call& call) {
             return answer_attributes(context, call, kFirstPathItself, true);
           }},
          {{CORDON_CALL(listxattr)},
           [](Context& context, const Call& call) {
             return answer_attributes(context, call, kFirstPath, false);
           }},
          {{CORDON_CALL(llistxattr)},
           [](Context& context, const Call& call) {
             return answer_attributes(context, call, kFirstPathItself, false);
           }},
          {{CORDON_CALL(chdir)}, answer_chdir},
#ifdef SYS_stat
          {{CORDON_CALL(stat)},
           [](Context& context, const Call& call) { return answer_stat(context, call, kFirstPath); }},
          {{CORDON_CALL(lstat)},
           [](Context& context, const Call& call) { return answer_stat(context, call, kFirstPathItself); }},
          {{CORDON_CALL(readlink)},
           [](Context& context, const Call& call) { return answer_readlink(context, call, AT_FDCWD, 0); }},
#endif
      });
}

}  // namespace

Reply execute_if_runnable(Context& context, const Call& call, const Location& program, int folder,
                          size_t index) {
  const FileRules& rules = context.guard.rules();
  // A search along PATH gives up at EPERM, but goes on after EACCES.
  if (const auto hidden = context.guard.check_read(program))
    throw Refused{
        {ViolationKind::file_read, std::string(call.name), program.path, hidden->rule, hidden->grant},
        EACCES};
  if (!program.target) {
    const int error = program.error != 0 ? program.error : ENOENT;
    note_not_found(context, call, program.path, error);
    return Reply::error(error);
  }
  if (program.is_rebased) require_kernel_finds(context, call, program, {folder, index}, true);
  const bool is_program = S_ISREG(program.status.st_mode) && (program.status.st_mode & 0111) != 0;
  if (is_program && program.status.st_nlink > 0 && program.owner == Owner::host &&
      !is_within_any(program.path, rules.path_map.runnable)) {
    report({ViolationKind::syscall, std::string(call.name), program.path,
            "without namespaces, a program that was hidden or missing at the launch needs a restart of the "
            "server"});
    return Reply::error(EACCES);
  }
  // Its process would not be dumpable, so the broker could read none of its calls.
  if (is_program && (program.status.st_mode & S_IROTH) == 0 &&
      faccessat(AT_FDCWD, magic_path(program.target).c_str(), R_OK, 0) != 0) {
    report({ViolationKind::syscall, std::string(call.name), program.path,
            "without namespaces, a program must be readable to be run"});
    return Reply::error(EACCES);
  }
  return Reply::continue_in_kernel();
}

std::vector<Handler> lookup_handlers(const FilterOptions& options) {
  if (options.has_namespaces) return {};
  const auto access_at = [](Context& context, const Call& call) {
    return answer_access(context, call,
                         path_at(call, call.data().nr == SYS_faccessat2 ? call.int_arg(3) : 0));
  };
  std::vector<Handler> handlers{
      {{CORDON_CALL(openat), {equals(2, O_PATH, O_PATH)}},
       [](Context& context, const Call& call) {
         return answer_path_open(context, call, call.int_arg(0), 1);
       }},
      {{CORDON_CALL(faccessat)}, access_at},
      {{CORDON_CALL(faccessat2)}, access_at},
      {{CORDON_CALL(inotify_add_watch)}, answer_watch},
#ifdef SYS_stat
      {{CORDON_CALL(open), {equals(1, O_PATH, O_PATH)}},
       [](Context& context, const Call& call) { return answer_path_open(context, call, AT_FDCWD, 0); }},
      {{CORDON_CALL(access)},
       [](Context& context, const Call& call) { return answer_access(context, call, kFirstPath); }},
#endif
  };
  if (options.observe_probes) add_metadata_handlers(handlers);
  return continuing(std::move(handlers));
}

}  // namespace cordon
