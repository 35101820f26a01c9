#include "sandbox/plan/rule_resolver.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/search_path.hpp"
#include "sandbox/plan/private_home.hpp"
#include "sandbox/plan/program.hpp"
#include "sandbox/plan/protections.hpp"
#include "sandbox/policy/devices.hpp"
#include "sandbox/policy/protected_names.hpp"

namespace cordon {
namespace {

using Source = RuleSource::Kind;
using Role = RulePath::Role;

class RuleResolver {
 public:
  RuleResolver(const Policy& policy, const SurveyOptions& options) : policy_(policy), options_(options) {
    resolved_.home = rules_.home = trace_path(policy.home).real;
    const Trace working = trace_path(policy.working_directory);
    require_answer(working.real);
    resolved_.working_directory = working.real;
    resolved_.paths.push_back({Role::needed, working.real, working.type});
    resolved_.environments = {current_environment(), parent_environment()};
  }

  ResolvedPolicy run() && {
    const FilesystemPolicy& files = policy_.filesystem;
    rules_.suspended = files.suspended;
    add_denials(files.deny_read, Source::deny_read, &FileRules::deny_read);
    for (const auto& [path, text] : files.secret_files) hide_secret_file(path);
    add_denials(files.deny_write, Source::deny_write, &FileRules::deny_write);
    // The steps after this one distrust symlinks in writable folders, so they must know the write grants.
    const std::vector<ResolvedEntry> write_grants = add_write_grants();
    add_protections();
    add_grants(files.allow_read, Source::allow_read, rules_.allow_read);
    add_grants(policy_.sockets.allow, Source::allow_socket, rules_.allow_socket);
    for (const FileRule& socket : rules_.allow_socket) {
      if (socket.pattern.is_literal()) rules_.implied_read.push_back(socket);
    }
    add_private_folders();
    note_unmasked_suspensions();
    add_kept_folders();
    add_unprotected_folders();
    add_system_paths();
    add_installations();
    plan_private_home(resolved_, policy_, options_, writable_);
    for (const ResolvedEntry& grant : write_grants) add_writable_root(grant);
    resolved_.writable_roots = outermost(resolved_.writable_roots);
    resolved_.writable_roots.insert(rules_.kept_folders.begin(), rules_.kept_folders.end());
    for (const Symlink& symlink : resolved_.symlinks) {
      if (rules_.hidden_by(components_of(symlink.path), FileType::symlink))
        rules_.passable_symlinks.push_back(symlink.path);
    }
    return std::move(resolved_);
  }

 private:
  /// How to read a component such as `[id]` when a file of exactly that name exists.
  enum class ExistingName { is_literal, is_glob };

  bool is_hidden(const std::string& path) const { return rules_.hidden_by(components_of(path)).has_value(); }

  void note_not_applied(const ResolvedEntry& entry, const std::string& reason) {
    resolved_.notices.push_back(entry.source.label() + " is not applied: " + reason);
  }

  void add_path(Role role, const Trace& trace) {
    resolved_.paths.push_back({role, trace.real, trace.type});
    resolved_.symlinks.insert(resolved_.symlinks.end(), trace.symlinks.begin(), trace.symlinks.end());
  }

  ResolvedEntry resolve(const RuleSource& source, ExistingName existing = ExistingName::is_literal) {
    try {
      require_path_rule(source.entry);
    } catch (const Error& error) {
      throw Error(source.label() + ": " + error.what());
    }
    // Wildcards count only in what the user wrote, never in the name of the home or working folder.
    std::string_view rest = source.entry;
    std::string base = rest.starts_with('/')   ? "/"
                       : rest.starts_with('~') ? policy_.home
                                               : policy_.working_directory;
    if (rest.starts_with('~')) rest.remove_prefix(1);
    for (const std::string_view name : components_of(rest)) {
      const std::string next = join_path(base, name);
      const FileType type = has_wildcard(name) && existing == ExistingName::is_literal
                                ? type_unless_silent(next)
                                : FileType::missing;
      // A symlink does not count as existing: under a glob grant, a server can create one named like the
      // glob.
      const bool is_literal =
          !has_wildcard(name) || (name != "**" && type != FileType::missing && type != FileType::symlink);
      if (!is_literal) {
        const std::string glob(rest.substr(static_cast<size_t>(name.data() - rest.data())));
        return {trace_path(base), PathPattern("/", glob).is_literal() ? "" : glob, source};
      }
      base = next;
    }
    return {trace_path(base), "", source};
  }

  void add_denials(const std::vector<std::string>& entries, Source kind, ResolvedPolicy::DenyList list) {
    for (const std::string& written : entries) {
      try {
        add_denial({kind, written}, list);
      } catch (const SilentMount& silent) {
        // The mount may answer later, and the rule must hold then.
        const Trace whole_mount{.real = silent.point(), .type = FileType::folder, .symlinks = {}};
        resolved_.deny(list, {whole_mount, "", {kind, written}});
        resolved_.notices.push_back(RuleSource{kind, written}.label() + " applies to all of " +
                                    silent.point());
      }
    }
  }

  void hide_secret_file(const std::string& path) {
    const RuleSource source{Source::secret_file, path};
    const Trace file = trace_path(path);
    resolved_.deny(&FileRules::deny_read, {file, "", source});
    // Secrets are often rotated by turning a symlink to a new file, which has no rule yet.
    if (!file.symlinks.empty()) rules_.deny_read.push_back({PathPattern(normal_path(path)), source});
  }

  void add_denial(const RuleSource& source, ResolvedPolicy::DenyList list) {
    // It applies both as a glob and as a literal path, so that a folder named like a glob cannot switch the
    // glob off.
    const ResolvedEntry as_glob = resolve(source, ExistingName::is_glob);
    resolved_.deny(list, as_glob);
    if (!has_wildcard(source.entry)) return;
    const ResolvedEntry as_path = resolve(source, ExistingName::is_literal);
    if (as_path.glob != as_glob.glob) resolved_.deny(list, as_path);
  }

  void add_protections() {
    const std::vector<std::string>& lifted = policy_.filesystem.allow_protected;
    const auto names = protected_names();
    protect_names(resolved_, lifted);
    for (const std::string& written : lifted) {
      if (!rules_.allow_write.empty()) {
        resolved_.weakenings.push_back(RuleSource{Source::allow_protected, written}.label() +
                                       " lets the server write what your programs run outside the sandbox");
      }
      if (std::ranges::any_of(names, [&](const ProtectedName& name) { return entry_lifts(written, name); }))
        continue;
      const ResolvedEntry entry = resolve({Source::allow_protected, written});
      if (writable_.untrusted_symlink(entry.base) == nullptr) {
        rules_.allow_protected.push_back(entry.rule());
      } else {
        note_not_applied(entry, "it passes through a symlink in a writable folder");
      }
    }
    for (const std::string& path : policy_.filesystem.own_files)
      resolved_.deny(&FileRules::deny_write, {trace_path(path), "", {Source::own_file}});
    for (const std::string& path : policy_.filesystem.other_own_files) {
      const auto trace = writable_.contains(path) ? trace_unless_silent(path) : std::nullopt;
      if (trace) resolved_.deny(&FileRules::deny_write, {*trace, "", {Source::own_file}});
    }
    // Those of sandboxes without mounts. `deny_run_folders` does more, which would need mounts here.
    for (const char* place : kRunFolderPlaces) {
      if (options_.has_mounts && writable_.contains(place))
        rules_.deny_write.push_back(
            {PathPattern(place, std::string(kRunFolderPrefix) + "*"), {Source::own_file}});
    }
    protect_programs(resolved_, options_.search_path);
  }

  /// If not, it adds a notice, unless the sandbox has such a path of its own.
  bool can_be_granted(const ResolvedEntry& entry) {
    const std::string& real = entry.base.real;
    if (entry.base.type == FileType::symlink) {
      note_not_applied(entry, "its symlinks form a loop");
      return false;
    }
    if (is_within(real, "/proc") || real == "/dev" || is_standard_device(real)) return false;
    if (is_within(real, "/dev") && !is_within(real, "/dev/shm")) {
      note_not_applied(entry,
                       "the sandbox has a /dev of its own. List the device in filesystem.allowDevices");
      return false;
    }
    const Symlink* symlink = writable_.untrusted_symlink(entry.base);
    if (symlink == nullptr || (is_within_any(real, resolved_.granted_folders) && !is_hidden(real)))
      return true;
    note_not_applied(entry, "the symlink " + symlink->path +
                                " lies in a writable folder, where a server could have made it. "
                                "To grant what it leads to, name " +
                                real);
    return false;
  }

  /// Returns those that can be applied.
  std::vector<ResolvedEntry> add_write_grants() {
    std::vector<ResolvedEntry> entries;
    for (const std::string& written : policy_.filesystem.allow_write)
      entries.push_back(resolve({Source::allow_write, written}));
    for (const std::string& folder : policy_.filesystem.kept_folders)
      writable_.paths.insert(trace_path(folder).real);
    if (const auto& home = policy_.filesystem.private_home)
      writable_.paths.insert(trace_path(home->storage).real);
    for (const ResolvedEntry& entry : entries) writable_.paths.insert(entry.base.real);
    writable_.paths.insert(options_.formerly_writable.begin(), options_.formerly_writable.end());
    for (const ResolvedEntry& entry : entries) {
      if (writable_.untrusted_symlink(entry.base) == nullptr)
        resolved_.granted_folders.insert(entry.base.real);
    }
    std::erase_if(entries, [&](const ResolvedEntry& entry) { return !can_be_granted(entry); });
    for (const ResolvedEntry& entry : entries) {
      rules_.allow_write.push_back(entry.rule());
      if (entry.glob.empty()) rules_.implied_read.push_back(entry.rule());
      add_path(Role::granted, entry.base);
    }
    return entries;
  }

  /// A bind mount needs an existing target. So for a glob, or a path that does not exist yet, the nearest
  /// folder above is mounted writable, and only the broker keeps the command from writing the rest of it.
  void add_writable_root(const ResolvedEntry& entry) {
    std::string root = entry.base.real;
    require_answer(root);
    while (type_at(root) == FileType::missing) root = parent_of(root);
    const bool exists = root == entry.base.real;
    if (!options_.brokered && (!exists || !entry.glob.empty()))
      return note_not_applied(entry, "without the broker, only existing paths can be granted");

    const bool is_masked = root == "/dev/shm" || (policy_.filesystem.private_tmp && root == "/tmp");
    if (is_hidden(root) && rules_.private_home.is_on()) {
      resolved_.paths.push_back({Role::stand_in, root, type_at(root)});
      root = entry.base.real;
    } else if (!exists && (root == "/" || is_masked || is_hidden(root))) {
      if (options_.has_mounts || root == "/")
        resolved_.notices.push_back(entry.source.label() +
                                    " does not exist, and can only be made from outside the sandbox");
      root = entry.base.real;
    }
    resolved_.writable_roots.insert(root);
    resolved_.paths.push_back({Role::needed, root, type_at(root)});
  }

  void add_grants(const std::vector<std::string>& entries, Source kind, RuleList& list) {
    for (const std::string& written : entries) {
      const ResolvedEntry entry = resolve({kind, written});
      if (!can_be_granted(entry)) continue;
      list.push_back(entry.rule());
      add_path(Role::granted, entry.base);
    }
  }

  /// The last one becomes TMPDIR.
  void add_private_folders() {
    std::vector<std::string> folders{"/dev/shm", "/dev/tmp"};
    if (policy_.filesystem.private_tmp) folders.push_back(trace_path("/tmp").real);
    for (const std::string& folder : folders) {
      const auto grants_it = [&](const FileRule& grant) { return grant.pattern.base() == folder; };
      if (std::ranges::none_of(rules_.allow_write, grants_it)) {
        rules_.private_folders.push_back(folder);
        rules_.allow_read.push_back({PathPattern(folder), {Source::private_folder}});
        resolved_.temp_folder = folder;
      } else if (folder != "/dev/shm") {
        resolved_.weakenings.push_back("filesystem.privateTmp is not applied: filesystem.allowWrite names " +
                                       folder);
      }
    }
  }

  /// No rule hides the host's /tmp, so nothing would refuse a read of what is mounted from it.
  void note_unmasked_suspensions() {
    for (const RuleList* grants : {&rules_.allow_read, &rules_.allow_write}) {
      for (const FileRule& grant : *grants) {
        const std::string& path = grant.pattern.base();
        if (rules_.is_suspended(grant) && is_within_any(path, rules_.private_folders) &&
            !is_within(path, resolved_.working_directory))
          resolved_.weakenings.push_back(
              path + " is under a private temporary folder, so it can be read at any time");
      }
    }
  }

  void add_kept_folders() {
    for (const std::string& folder : policy_.filesystem.kept_folders) {
      const Trace trace = trace_path(folder);
      rules_.kept_folders.push_back(trace.real);
      rules_.allow_read.push_back({PathPattern(trace.real), {Source::private_folder}});
      add_path(Role::granted, trace);
    }
  }

  void add_unprotected_folders() {
    if (rules_.allow_write.empty()) return;
    // Through a process's root, /proc leads into the private /tmp of a running sandbox.
    PathSet folders{"/proc", "/dev/fd"};
    const FilesystemPolicy& files = policy_.filesystem;
    std::vector<std::string> homes;
    if (files.private_home) homes.push_back(files.private_home->storage);
    for (const auto* list : {&files.kept_folders, &files.other_kept_folders, &std::as_const(homes)}) {
      for (const std::string& folder : *list) {
        folders.insert(normal_path(folder));  // The broker cannot follow a symlink that is hidden.
        for (std::string& name : resolved_.names_of(trace_path(folder).real)) folders.insert(std::move(name));
      }
    }
    for (const std::string& folder : outermost(folders))
      rules_.unprotected_folders.push_back({PathPattern(folder), {Source::private_folder}});
  }

  void add_system_paths() {
    for (const char* path : {"/dev", "/proc", "/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"})
      rules_.implied_read.push_back({PathPattern(path), {Source::provided_by_sandbox}});
    // If a private /tmp masked the home folder, writes to it would succeed and then be lost.
    resolved_.paths.push_back({Role::needed, resolved_.home, type_at(resolved_.home)});
    if (!is_hidden("/")) return;
    // Most systems reach their programs and the dynamic loader through these symlinks.
    for (const char* path : {"/bin", "/sbin", "/lib", "/lib64"}) {
      if (const Trace trace = trace_path(path); !is_hidden(trace.real)) add_path(Role::granted, trace);
    }
  }

  /// Keeps the command runnable when a rule hides the whole home folder, or more.
  void add_installations() {
    const ProgramSearch search{.search_path = options_.search_path,
                               .working_directory = policy_.working_directory,
                               .home = resolved_.home,
                               .writable = writable_};
    for (const std::string& program : options_.programs) {
      for (const std::string& path : installation_of(program, search)) add_installed_path(trace_path(path));
    }
  }

  void add_installed_path(const Trace& trace) {
    if (trace.type == FileType::missing || is_within(resolved_.home, trace.real)) return;
    if (!is_executable_file(trace.real) && writable_.untrusted_symlink(trace) != nullptr) return;
    const Components components = components_of(trace.real);
    if (const auto hidden = rules_.hidden_by(components)) {
      // A rule for a narrower folder is meant to hide what is in it, programs included.
      if (!is_within(resolved_.home, path_of(components, hidden->depth))) return;
      rules_.implied_read.push_back({PathPattern(trace.real), {Source::installation}});
    }
    add_path(Role::needed, trace);
  }

  const Policy& policy_;
  const SurveyOptions& options_;
  ResolvedPolicy resolved_;
  FileRules& rules_ = resolved_.rules;
  /// Where the write grants and kept folders lead, whether or not they can be applied.
  WritableFolders writable_;
};

}  // namespace

std::vector<std::string> ResolvedPolicy::names_of(const std::string& real) const {
  std::vector<std::string> names = host_mounts.other_names(real);
  // WSL2 mounts the whole system a second time. Hiding that copy must not hide the original.
  std::erase_if(names,
                [&](const std::string& name) { return is_within(home, name) && !is_within(home, real); });
  names.insert(names.begin(), real);
  return names;
}

void ResolvedPolicy::deny(DenyList list, const ResolvedEntry& entry) {
  rules.pin_way_to(entry.base, entry.source);
  const Role role = list == &FileRules::deny_read ? Role::hidden : Role::write_denied;
  for (const std::string& name : names_of(entry.base.real)) {
    (rules.*list).push_back({PathPattern(name, entry.glob), entry.source});
    if (role == Role::hidden || entry.glob.empty())
      paths.push_back({role, name, name == entry.base.real ? entry.base.type : type_unless_silent(name)});
  }
}

ResolvedPolicy resolve_rules(const Policy& policy, const SurveyOptions& options) {
  return RuleResolver(policy, options).run();
}

}  // namespace cordon
