#include "sandbox/linux/broker/probes.hpp"

#include "sandbox/linux/control/launch.hpp"
#include "sandbox/linux/control/messages.hpp"

namespace cordon {
namespace {

bool may_be_masked(const FileRules& rules, const std::string& path) {
  return is_within_any(path, rules.private_folders) || rules.hidden_by(components_of(path));
}

void note_probe(const Context& context, Violation violation, int error = 0) {
  violation.target = normal_path(control::clipped(violation.target));
  violation.rule = control::clipped(violation.rule);
  if (context.options.asks_at_stat)
    throw Refused{.violation = std::move(violation), .error = error, .is_probe = true};
  control::send<control::FromInit>(control::kHelperChannel, control::Probed{std::move(violation)});
}

/// Goes by the path's text, so that nearly all calls are passed on without a look at the file system.
Reply probe(const Context& context, const Call& call, int folder, size_t index) {
  try {
    std::string path = call.read_string(call.arg(index));
    if (path.empty()) return Reply::continue_in_kernel();
    if (!path.starts_with('/')) path = join_path(call.path_of_descriptor(folder).value_or("/"), path);
    path = normal_path(path);
    if (may_be_masked(context.guard.rules(), path) && type_at(path) == FileType::missing)
      note_not_found(context, call, path);
  } catch (const CallError&) {
    // The kernel gives the error.
  }
  return Reply::continue_in_kernel();
}

Reply probe_path(Context& context, const Call& call) {
  return probe(context, call, AT_FDCWD, 0);
}

Reply probe_path_at(Context& context, const Call& call) {
  return probe(context, call, call.int_arg(0), 1);
}

/// access(2), whose mode follows its path.
Reply probe_access(Context& context, const Call& call, int folder, size_t index) {
  const int mode = call.int_arg(index + 1);
  if ((mode & W_OK) == 0) return probe(context, call, folder, index);
  try {
    const Location at = context.locate(call, folder, index, Follow::yes);
    if (!at.target) return probe(context, call, folder, index);
    if (faccessat(AT_FDCWD, magic_path(at.target).c_str(), mode, 0) == 0)
      return at.is_rebased ? Reply::result(0) : Reply::continue_in_kernel();
    note_not_writable(context, call, at);
  } catch (const CallError&) {
    // The kernel gives the error.
  }
  return Reply::continue_in_kernel();
}

Reply probe_access_at(Context& context, const Call& call) {
  return probe_access(context, call, call.int_arg(0), 1);
}

}  // namespace

void note_not_found(const Context& context, const Call& call, const std::string& path, int error,
                    ViolationKind kind) {
  if (may_be_masked(context.guard.rules(), path))
    note_probe(context, {kind, std::string(call.name), path, {}}, error);
}

void note_not_writable(const Context& context, const Call& call, const Location& location, int error) {
  if (!context.options.observe_probes || !location.path.starts_with('/')) return;
  const FileAccess write{.act = FileAccess::Act::write,
                         .path = location.path,
                         .type = location.type(),
                         .in_private_folder = context.guard.is_private(location)};
  if (const auto refusal = check_access(context.guard.rules(), write)) {
    note_probe(
        context,
        {ViolationKind::file_write, std::string(call.name), location.path, refusal->rule, refusal->grant},
        error);
  }
}

std::vector<Handler> probe_handlers(const FilterOptions& options) {
  if (!options.observe_probes || !options.has_namespaces) return {};
  // These are how programs ask whether a file exists. lstat is left to the kernel if nobody is asked: git and
  // Node make it by the ten thousand, and an error from it names its path. With AT_EMPTY_PATH it is an fstat.
  const unsigned unobserved = AT_EMPTY_PATH | (options.asks_at_stat ? 0 : AT_SYMLINK_NOFOLLOW);
  std::vector<Handler> handlers{
      {{CORDON_CALL(newfstatat), {equals(3, 0, unobserved)}}, probe_path_at},
      {{CORDON_CALL(statx), {equals(2, 0, unobserved)}}, probe_path_at},
      {{CORDON_CALL(faccessat)}, probe_access_at},
      {{CORDON_CALL(faccessat2)}, probe_access_at},
      {{CORDON_CALL(chdir)}, probe_path},
#ifdef SYS_stat
      {{CORDON_CALL(stat)}, probe_path},
      {{CORDON_CALL(access)},
       [](Context& context, const Call& call) { return probe_access(context, call, AT_FDCWD, 0); }},
#endif
  };
  if (!options.asks_at_stat) return handlers;
  // realpath(3) calls readlink for each name on its way.
  handlers.push_back({{CORDON_CALL(readlinkat)}, probe_path_at});
#ifdef SYS_stat
  handlers.push_back({{CORDON_CALL(readlink)}, probe_path});
  handlers.push_back({{CORDON_CALL(lstat)}, probe_path});
#endif
  return handlers;
}

}  // namespace cordon
