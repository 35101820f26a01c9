#include "sandbox/plan/survey.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/search_path.hpp"
#include "sandbox/plan/mount_plan.hpp"
#include "sandbox/plan/program.hpp"
#include "sandbox/plan/surveyor.hpp"
#include "sandbox/policy/protected_names.hpp"

namespace cordon {

Surveyor::Surveyor(const Policy& policy, const SurveyOptions& options)
    : policy_(policy),
      options_(options),
      home_(trace_path(policy.home).real),
      depth_(static_cast<size_t>(policy.filesystem.search_depth)) {}

Survey Surveyor::run() && {
  const FilesystemPolicy& files = policy_.filesystem;
  FileRules& rules = survey_.rules;
  add_denials(files.deny_read, "filesystem.denyRead", rules.deny_read);
  add_denials(files.deny_write, "filesystem.denyWrite", rules.deny_write);
  // Write grants come before all else that loosens a rule, whose links are judged by them.
  add_write_grants();
  add_protections();
  add_grants(files.allow_read, "filesystem.allowRead", rules.allow_read);
  add_grants(policy_.sockets.allow, "network.allowUnixSockets", rules.allow_socket);
  for (const FileRule& socket : rules.allow_socket) {
    if (socket.pattern.is_literal()) rules.implied_read.push_back(socket);
  }
  add_own_folders();
  open_programs();
  find_existing();
  name_void_grants();
  // Mounts alone then hold the write rules, and one is lost whenever the user saves its file by rename.
  for (auto& entry : survey_.sites) entry.second.watched |= !options_.brokered;
  return std::move(survey_);
}

Site& Surveyor::site(const std::string& path, FileType type) {
  Site& entry = survey_.sites[path];
  entry.type = type;
  return entry;
}

Surveyor::Entry Surveyor::resolve(const std::string& written, std::string_view key, Existing existing) const {
  const std::string label = std::string(key) + ": " + written;
  try {
    check_path_rule(written);
  } catch (const Error& error) {
    throw Error(label + ": " + error.what());
  }
  // Wildcards count in the written part only, never in the names of the home or working folder.
  std::string_view rest = written;
  std::string base = rest.starts_with('/')   ? "/"
                     : rest.starts_with('~') ? policy_.home
                                             : policy_.working_directory;
  if (rest.starts_with('~')) rest.remove_prefix(1);
  for (const std::string_view name : components_of(rest)) {
    const std::string next = join_path(base, name);
    // Not a link: under a glob grant, the server can make one that is named like the glob.
    const FileType type =
        has_wildcard(name) && existing == Existing::is_literal ? type_at(next) : FileType::missing;
    const bool literal =
        !has_wildcard(name) || (name != "**" && type != FileType::missing && type != FileType::symlink);
    if (!literal) {
      const std::string glob(rest.substr(static_cast<size_t>(name.data() - rest.data())));
      return {trace_path(base), PathPattern("/", glob).is_literal() ? "" : glob, label};
    }
    base = next;
  }
  return {trace_path(base), "", label};
}

void Surveyor::add_denials(const std::vector<std::string>& entries, std::string_view key,
                           std::vector<FileRule>& rules) {
  for (const std::string& written : entries) {
    // Both readings hold, so that a folder named like a glob cannot switch the glob off.
    const Entry as_glob = resolve(written, key, Existing::may_be_glob);
    const Entry as_path = resolve(written, key, Existing::is_literal);
    add_denial(as_glob, rules);
    if (as_path.glob != as_glob.glob) add_denial(as_path, rules);
  }
}

void Surveyor::add_denial(const Entry& entry, std::vector<FileRule>& rules) {
  const std::string& real = entry.base.real;
  std::vector<std::string> names = mounts_.other_names(real);
  // A rule for a second view of the whole system, such as WSL2 has, must not take the first away.
  std::erase_if(names, [&](const auto& name) { return is_within(home_, name) && !is_within(home_, real); });
  names.insert(names.begin(), real);
  for (const Symlink& link : entry.base.symlinks) {
    survey_.rules.pinned_links.push_back({PathPattern(link.path), entry.label});
  }
  const bool hides = &rules == &survey_.rules.deny_read;
  for (const std::string& name : names) {
    rules.push_back({PathPattern(name, entry.glob), entry.label});
    if (hides || entry.glob.empty()) site(name, entry.base.type).watched |= hides;
  }
}

void Surveyor::add_protections() {
  FileRules& rules = survey_.rules;
  std::vector<std::string> lifted = policy_.filesystem.allow_protected;
  for (const ProtectedName& name : protected_names()) {
    if (std::any_of(lifted.begin(), lifted.end(),
                    [&](const auto& entry) { return entry_lifts(entry, name); }))
      continue;
    rules.protect.push_back({PathPattern("/", "**/" + std::string(name.glob), PathPattern::Case::ignored),
                             "protected path: " + std::string(name.name), name.unless_folder});
  }
  for (const std::string& written : lifted) {
    const auto names = protected_names();
    if (std::any_of(names.begin(), names.end(), [&](const auto& name) { return entry_lifts(written, name); }))
      continue;
    const Entry entry = resolve(written, "filesystem.allowProtected", Existing::is_literal);
    if (named_folders_.untrusted_symlink(entry.base) == nullptr) {
      rules.allow_protected.push_back({PathPattern(entry.base.real, entry.glob), entry.label});
    } else {
      survey_.notices.push_back(entry.label +
                                " is not applied: it passes through a link in a writable folder");
    }
  }
  for (const std::string& path : policy_.filesystem.own_files) {
    add_denial({trace_path(path), "", "protected path: Cordon's own files"}, rules.deny_write);
  }
}

bool Surveyor::is_usable_grant(const Entry& entry) {
  const std::string& real = entry.base.real;
  const auto refuse = [&](const std::string& reason) {
    survey_.notices.push_back(entry.label + " is not applied: " + reason);
    return false;
  };
  if (entry.base.type == FileType::symlink) return refuse("its links form a loop");
  if (is_within(real, "/proc") || (is_within(real, "/dev") && !is_within(real, "/dev/shm"))) {
    const bool provided = is_within(real, "/proc") || real == "/dev" || is_standard_device(real);
    return !provided && refuse("the sandbox has a /dev of its own");
  }
  const bool is_open_anyway =
      is_within_any(real, granted_folders_) && !survey_.rules.hidden_by(components_of(real));
  if (const Symlink* link = named_folders_.untrusted_symlink(entry.base);
      link != nullptr && !is_open_anyway) {
    return refuse("the link " + link->path +
                  " lies in a writable folder, where a server could have made it. "
                  "To grant what it leads to, name " +
                  real);
  }
  return true;
}

void Surveyor::keep_in_view(const Trace& trace) {
  Site& kept = site(trace.real, trace.type);
  kept.wanted = kept.watched = true;
  survey_.symlinks.insert(survey_.symlinks.end(), trace.symlinks.begin(), trace.symlinks.end());
}

void Surveyor::add_write_grants() {
  std::vector<Entry> entries;
  for (const std::string& written : policy_.filesystem.allow_write) {
    entries.push_back(resolve(written, "filesystem.allowWrite", Existing::is_literal));
  }
  for (const std::string& folder : policy_.filesystem.kept_folders)
    named_folders_.paths.push_back(trace_path(folder).real);
  for (const Entry& entry : entries) named_folders_.paths.push_back(entry.base.real);
  for (const Entry& entry : entries) {
    if (named_folders_.untrusted_symlink(entry.base) == nullptr) granted_folders_.push_back(entry.base.real);
  }
  for (const Entry& entry : entries) {
    if (!is_usable_grant(entry)) continue;
    const FileRule rule{PathPattern(entry.base.real, entry.glob), entry.label};
    survey_.rules.allow_write.push_back(rule);
    if (entry.glob.empty()) survey_.rules.implied_read.push_back(rule);
    keep_in_view(entry.base);
    add_writable_root(entry);
  }
  survey_.writable_roots = outermost(survey_.writable_roots);
}

/// A grant of a glob, or of a path that does not exist yet, needs the folder above it mounted writable.
/// Landlock and the broker then hold the rest of that folder.
void Surveyor::add_writable_root(const Entry& entry) {
  std::string root = entry.base.real;
  while (type_at(root) == FileType::missing) root = parent_of(root);
  if (!options_.brokered && (root != entry.base.real || !entry.glob.empty())) {
    survey_.notices.push_back(entry.label +
                              " is not applied: without the broker, only existing paths can be granted");
    return;
  }
  const bool in_private_tmp = policy_.filesystem.private_tmp && root == "/tmp";
  if (root != entry.base.real &&
      (root == "/" || root == "/dev/shm" || in_private_tmp || survey_.rules.hidden_by(components_of(root)))) {
    survey_.notices.push_back(entry.label + " does not exist, and can only be made from outside the sandbox");
    root = entry.base.real;
  }
  survey_.writable_roots.push_back(root);
  site(root, type_at(root)).wanted = true;
}

void Surveyor::add_grants(const std::vector<std::string>& entries, std::string_view key,
                          std::vector<FileRule>& rules) {
  for (const std::string& written : entries) {
    const Entry entry = resolve(written, key, Existing::is_literal);
    if (!is_usable_grant(entry)) continue;
    rules.push_back({PathPattern(entry.base.real, entry.glob), entry.label});
    keep_in_view(entry.base);
  }
}

void Surveyor::add_own_folders() {
  FileRules& rules = survey_.rules;
  std::vector<std::string> candidates{"/dev/shm", "/dev/tmp"};
  if (policy_.filesystem.private_tmp) candidates.push_back(trace_path("/tmp").real);
  for (const std::string& folder : candidates) {
    const auto& grants = rules.allow_write;
    if (std::any_of(grants.begin(), grants.end(),
                    [&](const auto& rule) { return rule.pattern.base() == folder; })) {
      if (folder != "/dev/shm")
        survey_.notices.push_back("filesystem.privateTmp is not applied: filesystem.allowWrite names " +
                                  folder);
      continue;
    }
    rules.private_folders.push_back(folder);
    rules.allow_read.push_back({PathPattern(folder), "a private folder"});
    survey_.temp_folder = folder;
  }
  for (const std::string& folder : policy_.filesystem.kept_folders) {
    const Trace trace = trace_path(folder);
    rules.kept_folders.push_back(trace.real);
    rules.allow_read.push_back({PathPattern(trace.real), "a private folder"});
    survey_.writable_roots.push_back(trace.real);
    keep_in_view(trace);
  }
  for (const char* path : {"/dev", "/proc", "/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"}) {
    rules.implied_read.push_back({PathPattern(path), "the sandbox's own"});
  }
  const Trace working = trace_path(policy_.working_directory);
  survey_.working_directory = working.real;
  site(working.real, working.type).wanted = true;
  // A home folder under a private /tmp would otherwise take writes in silence.
  site(home_, type_at(home_)).wanted = true;
  if (rules.hidden_by({})) {
    // Most systems reach their programs and the dynamic loader through these.
    for (const char* path : {"/bin", "/sbin", "/lib", "/lib64"}) {
      const Trace trace = trace_path(path);
      if (!rules.hidden_by(components_of(trace.real))) keep_in_view(trace);
    }
  }
}

void Surveyor::open_programs() {
  FileRules& rules = survey_.rules;
  // A rule for a folder inside the home folder is aimed at what that folder holds, programs included.
  const auto is_aimed_at = [&](const std::string& path) {
    const Components components = components_of(path);
    const auto hidden = rules.hidden_by(components);
    return hidden && !is_within(home_, path_of(components, hidden->depth));
  };
  for (const std::string& program : options_.programs) {
    for (const std::string& path :
         installation_of(program, {options_.search_path, policy_.working_directory, home_, named_folders_})) {
      const Trace trace = trace_path(path);
      const bool hidden = rules.hidden_by(components_of(trace.real)).has_value();
      const bool planted =
          !is_executable_file(trace.real) && named_folders_.untrusted_symlink(trace) != nullptr;
      if (trace.type == FileType::missing || planted || is_aimed_at(trace.real) ||
          is_within(home_, trace.real))
        continue;
      if (hidden) rules.implied_read.push_back({PathPattern(trace.real), "the command's installation"});
      site(trace.real, trace.type).wanted = true;
      survey_.symlinks.insert(survey_.symlinks.end(), trace.symlinks.begin(), trace.symlinks.end());
    }
  }
  for (const Symlink& link : survey_.symlinks) {
    if (rules.hidden_by(components_of(link.path))) rules.passable_links.push_back(link.path);
  }
}

void Surveyor::name_void_grants() {
  for (const FileRule& grant : survey_.rules.allow_write) {
    const auto locked = survey_.rules.locked_by(components_of(grant.pattern.base()), FileType::folder);
    if (locked && locked->rule->label.starts_with("protected")) {
      survey_.notices.push_back(grant.label + " grants nothing (" + locked->rule->label + ")");
    }
  }
}

Survey survey_host(const Policy& policy, const SurveyOptions& options) {
  return Surveyor(policy, options).run();
}

}  // namespace cordon
