#include <sys/stat.h>

#include <algorithm>

#include "base/text.hpp"
#include "sandbox/plan/surveyor.hpp"
#include "sandbox/policy/protected_names.hpp"

namespace cordon {

ScanOrder Surveyor::scan_order() const {
  const FileRules& rules = survey_.rules;
  ScanOrder order;
  const auto add_root = [&](const std::string& path, std::optional<size_t> depth) {
    if (type_at(path) == FileType::folder) order.roots.push_back({path, depth});
  };
  for (const FileRule& grant : rules.allow_write) {
    if (!rules.hidden_by(components_of(grant.pattern.base()))) add_root(grant.pattern.base(), depth_);
  }
  for (const PathPattern& glob : read_globs_) {
    // Below the depth of our own walk, a folder shows only by the files in it.
    const auto reach = glob.reach();
    const bool is_deep = !reach || *reach > depth_;
    add_root(glob.base(), reach && is_deep ? *reach + 1 : reach);
    order.file_names.emplace_back(glob.last_component());
    if (is_deep) order.folder_names.emplace_back(glob.last_component());
  }
  for (const auto* list : {&rules.deny_write, &rules.protect}) {
    for (const FileRule& rule : *list) {
      if (!rule.pattern.is_literal()) order.file_names.emplace_back(rule.pattern.last_component());
    }
  }
  return order;
}

void Surveyor::find_existing() {
  constexpr size_t kSmallTree = 500;
  read_globs_ = survey_.rules.read_globs();
  ScanOrder order = scan_order();
  std::optional<FileScan> scan;
  const auto start_scan = [&] {
    if (!scan) scan.emplace(order, options_.search_path, WritableFolders{survey_.writable_roots});
  };
  // Our own walk shows the size of the tree, unless ripgrep is to go deeper.
  if (!order.folder_names.empty()) start_scan();
  std::vector<std::pair<std::string, FileType>> notable;
  std::map<std::string, size_t> depths;
  for (const ScanRoot& root : order.roots)
    depths[root.path] = std::max(depths[root.path], std::min(depth_, root.depth.value_or(depth_)));
  size_t entries = 0;
  for (const auto& [root, depth] : depths) {
    consider_read_globs(components_of(root));
    walk(root, depth, [&](const std::string& path, FileType type) {
      if (++entries == kSmallTree) start_scan();
      if (type == FileType::symlink || type == FileType::folder) notable.emplace_back(path, type);
    });
  }
  order.is_small = true;
  start_scan();

  if (!survey_.rules.allow_write.empty()) {
    // With Stow, ~/.bashrc lies outside every grant and leads into one.
    follow_protected_names(home_);
    if (survey_.working_directory != home_) follow_protected_names(survey_.working_directory);
  }
  for (const auto& [path, type] : notable) {
    if (type == FileType::symlink) follow_link(path);
    if (type == FileType::folder) consider_folder(path);
  }
  if (options_.during_scan) options_.during_scan();
  for (const std::string& path : scan->finish()) consider(path, FileType::other);
}

void Surveyor::consider_folder(const std::string& path) {
  const std::string_view name = name_of(path);
  if (!options_.brokered) lock_if_closed(path);
  if (name == ".git") follow_protected_names(parent_of(path));
  if (survey_.rules.singles_out(name) || std::any_of(read_globs_.begin(), read_globs_.end(),
                                                     [&](const auto& glob) { return glob.can_end_at(name); }))
    consider(path, FileType::folder);
}

/// Without the broker, a server can close a folder so that the next launch finds nothing in it.
void Surveyor::lock_if_closed(const std::string& folder) {
  struct stat status {};
  if (access(folder.c_str(), R_OK | X_OK) == 0 || lstat(folder.c_str(), &status) != 0 ||
      status.st_uid != geteuid())
    return;
  survey_.notices.push_back(folder + " cannot be searched, so it is read-only in the sandbox");
  add_denial({trace_path(folder), "", "a folder that cannot be searched"}, survey_.rules.deny_write);
}

void Surveyor::consider_read_globs(const Components& path) {
  for (const PathPattern& glob : read_globs_) {
    const auto match = glob.match(path);
    if (!match) continue;
    for (size_t depth = match->shallowest; depth <= match->deepest; ++depth) {
      const std::string matched = path_of(path, depth);
      if (!survey_.sites.contains(matched)) site(matched, type_at(matched)).watched = true;
    }
  }
}

void Surveyor::consider(const std::string& path, FileType type) {
  const Components components = components_of(path);
  consider_read_globs(components);
  if (type == FileType::other && name_of(path) == ".git") follow_git_pointer(path);
  const auto locked = survey_.rules.locked_by(components, type);
  if (!locked) return;
  const std::string top = path_of(components, locked->depth);
  const std::string within_reach = path_of(components, locked->depth - std::min(locked->depth, depth_));
  const bool near_a_grant = std::any_of(
      granted_folders_.begin(), granted_folders_.end(),
      [&](const auto& folder) { return is_within(top, folder) && is_within(folder, within_reach); });
  if (near_a_grant) site(top, top == path ? type : FileType::folder);
}

/// Lays the rules that a link's own name falls under on what it leads to.
void Surveyor::follow_link(const std::string& path) {
  if (!followed_.insert(path).second) return;
  FileRules& rules = survey_.rules;
  const Components components = components_of(path);
  for (auto* list : {&rules.deny_read, &rules.deny_write, &rules.protect}) {
    const bool hides = list == &rules.deny_read;
    if (list == &rules.protect &&
        std::any_of(rules.allow_protected.begin(), rules.allow_protected.end(),
                    [&](const auto& rule) { return rule.pattern.match(components); })) {
      continue;
    }
    std::vector<Entry> entries;
    for (const FileRule& rule : *list) {
      if (rule.unless_folder) continue;
      std::vector<std::string> rests = rule.pattern.remainders_under(components);
      // A link inside a hidden folder may lead anywhere, to /usr for one, so that is not hidden with it.
      if (!hides && rests.empty() && rule.pattern.match(components)) rests.emplace_back();
      for (const std::string& rest : rests) {
        if (hides && rest.empty() && !rules.hidden_by(components)) continue;
        const bool is_glob = has_wildcard(rest);
        entries.push_back(
            {trace_path(is_glob ? path : join_path(path, rest)), is_glob ? rest : "", rule.label});
      }
    }
    for (const Entry& entry : entries) {
      const std::string& real = entry.base.real;
      // A link to a whole grant, or to /dev/null, must not take that away.
      const bool too_wide =
          entry.glob.empty() && (is_within(real, "/dev") || is_within(survey_.working_directory, real));
      if (!too_wide) add_denial(entry, *list);
    }
  }
}

/// A `.git` file names the folder that holds the repository's settings and hooks.
void Surveyor::follow_git_pointer(const std::string& path) {
  constexpr std::string_view kPrefix = "gitdir:";
  if (!followed_.insert(path).second) return;
  const std::string text = read_file(path, 4096).value_or("");
  if (!text.starts_with(kPrefix)) return;
  const std::string own = join_path(parent_of(path), trim(std::string_view(text).substr(kPrefix.size())));
  const std::string common = join_path(own, trim(read_file(own + "/commondir", 4096).value_or(".")));
  for (const std::string& folder : {own, common}) {
    for (const char* name : {"config", "config.worktree", "hooks", "commondir"}) {
      const std::string usual = join_path(path, name);
      const auto locked = survey_.rules.locked_by(components_of(usual), FileType::other);
      const Trace trace = trace_path(join_path(folder, name));
      if (locked && !survey_.rules.locked_by(components_of(trace.real), FileType::other)) {
        add_denial({trace, "", locked->rule->label}, survey_.rules.protect);
      } else if (locked) {
        site(trace.real, trace.type);
      }
    }
  }
}

/// Looks at each protected name directly under `folder`, and at the links in those that are folders.
void Surveyor::follow_protected_names(const std::string& folder) {
  if (!followed_.insert(folder + "/").second) return;
  const auto visit = [&](const std::string& path, FileType type) {
    if (type == FileType::symlink) follow_link(path);
  };
  for (const ProtectedName& name : protected_names()) {
    std::string path = folder;
    FileType type = FileType::folder;
    const Components steps = components_of(name.glob);
    size_t taken = 0;
    for (; taken < steps.size() && type == FileType::folder && !has_wildcard(steps[taken]); ++taken) {
      path = join_path(path, steps[taken]);
      type = type_at(path);
    }
    visit(path, type);
    if (taken < steps.size() || type == FileType::missing || type == FileType::symlink) continue;
    consider(path, type);
    if (type == FileType::folder && !name.unless_folder) walk(path, 2, visit);
  }
}

}  // namespace cordon
