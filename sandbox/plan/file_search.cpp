#include "sandbox/plan/file_search.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "sandbox/plan/ripgrep.hpp"
#include "sandbox/policy/protected_names.hpp"
#include "sandbox/policy/repositories.hpp"

namespace cordon {
namespace {

/// ripgrep lists regular files. Folders and symlinks, which it leaves out, come from a walk that runs
/// meanwhile.
class FileSearch {
 public:
  FileSearch(ResolvedPolicy& resolved, size_t depth, const SurveyOptions& options)
      : resolved_(resolved), depth_(depth), options_(options), read_globs_(resolved.rules.read_globs()) {}

  void run() {
    constexpr size_t kSmallTree = 500;
    RipgrepQuery query = ripgrep_query();
    std::optional<Ripgrep> ripgrep;
    const auto start_ripgrep = [&] {
      if (!ripgrep) ripgrep.emplace(query, options_.search_path, WritableFolders{resolved_.writable_roots});
    };
    // The walk shows whether the tree is small, unless ripgrep has to go deeper than the walk does.
    if (!query.folder_names.empty()) start_ripgrep();

    std::map<std::string, size_t> depths;
    for (const SearchRoot& root : query.roots)
      depths[root.path] = std::max(depths[root.path], std::min(depth_, root.depth.value_or(depth_)));
    std::vector<std::pair<std::string, FileType>> walked;
    size_t entries = 0;
    for (const auto& [root, depth] : depths) {
      match_read_globs(components_of(root));
      walk(root, depth, [&](const std::string& path, FileType type) {
        if (++entries == kSmallTree) start_ripgrep();
        if (type == FileType::symlink || type == FileType::folder) walked.emplace_back(path, type);
      });
    }
    query.is_small = true;
    start_ripgrep();

    if (!rules_.allow_write.empty()) {
      // With GNU Stow, ~/.bashrc is a symlink outside every grant whose target is inside one.
      visit_protected_names(resolved_.home);
      visit_protected_names(resolved_.working_directory);
    }
    for (const auto& [path, type] : walked)
      type == FileType::symlink ? visit_symlink(path) : visit_folder(path);
    for (const std::string& path : ripgrep->finish()) match_rules(path, FileType::other);
  }

 private:
  RipgrepQuery ripgrep_query() const {
    RipgrepQuery query;
    const auto add_root = [&](const std::string& path, std::optional<size_t> depth) {
      if (type_at(path) == FileType::folder) query.roots.push_back({path, depth});
    };
    for (const FileRule& grant : rules_.allow_write) {
      if (!rules_.hidden_by(components_of(grant.pattern.base()))) add_root(grant.pattern.base(), depth_);
    }
    for (const PathPattern& glob : read_globs_) {
      // Below the depth of the walk, a matching folder is found only through the files in it.
      const auto reach = glob.reach();
      const bool is_deep = !reach || *reach > depth_;
      add_root(glob.base(), reach && is_deep ? *reach + 1 : reach);
      query.file_names.emplace_back(glob.last_component());
      if (is_deep) query.folder_names.emplace_back(glob.last_component());
    }
    for (const auto* list : {&rules_.deny_write, &rules_.protect}) {
      for (const FileRule& rule : *list) {
        if (!rule.pattern.is_literal()) query.file_names.emplace_back(rule.pattern.last_component());
      }
    }
    return query;
  }

  void visit_folder(const std::string& path) {
    const std::string_view name = name_of(path);
    if (!options_.brokered) lock_if_unsearchable(path);
    if (name == ".git") visit_protected_names(parent_of(path));
    const auto can_end_here = [&](const PathPattern& glob) { return glob.can_end_at(name); };
    if (rules_.has_rule_for_name(name) || std::ranges::any_of(read_globs_, can_end_here))
      match_rules(path, FileType::folder);
  }

  /// Without the broker, a server can chmod a folder so that the next launch finds nothing to protect in it.
  void lock_if_unsearchable(const std::string& folder) {
    struct stat status {};
    if (access(folder.c_str(), R_OK | X_OK) == 0 || lstat(folder.c_str(), &status) != 0 ||
        status.st_uid != geteuid())
      return;
    resolved_.notices.push_back(folder + " cannot be searched, so it is read-only in the sandbox");
    resolved_.deny(&FileRules::deny_write, {trace_path(folder), "", {RuleSource::Kind::unsearchable_folder}});
  }

  void match_read_globs(const Components& path) {
    for (const PathPattern& glob : read_globs_) {
      const auto match = glob.match(path);
      if (!match) continue;
      for (size_t depth = match->shallowest; depth <= match->deepest; ++depth) {
        const auto [matched, is_new] = glob_matches_.insert(path_of(path, depth));
        if (is_new) resolved_.paths.push_back({RulePath::Role::hidden, *matched, type_at(*matched)});
      }
    }
  }

  void match_rules(const std::string& path, FileType type) {
    const Components components = components_of(path);
    match_read_globs(components);
    if (type == FileType::other && name_of(path) == ".git") visit_git_pointer(path);
    const auto denial = rules_.write_denied_by(components, type);
    if (!denial) return;
    // ripgrep may have gone deeper for a read glob. Write rules get a mount only down to the search depth.
    const std::string top = path_of(components, denial->depth);
    const std::string highest_grant = path_of(components, denial->depth - std::min(denial->depth, depth_));
    const bool is_in_range = std::ranges::any_of(resolved_.granted_folders, [&](const std::string& grant) {
      return is_within(top, grant) && is_within(grant, highest_grant);
    });
    if (is_in_range)
      resolved_.paths.push_back({RulePath::Role::write_denied, top, top == path ? type : FileType::folder});
  }

  /// Extends the rules that match a symlink's name to its target.
  void visit_symlink(const std::string& path) {
    if (!visited_.insert(path).second) return;
    extend_through_symlink(&FileRules::deny_read, path);
    extend_through_symlink(&FileRules::deny_write, path);
    if (!FileRules::deepest(rules_.allow_protected, components_of(path)))
      extend_through_symlink(&FileRules::protect, path);
  }

  void extend_through_symlink(ResolvedPolicy::DenyList list, const std::string& path) {
    const Components components = components_of(path);
    const bool hides = list == &FileRules::deny_read;
    std::vector<ResolvedEntry> entries;
    for (const FileRule& rule : rules_.*list) {
      if (rule.unless_folder) continue;
      std::vector<std::string> remainders = rule.pattern.remainders_under(components);
      // A write denial extends to the target of a symlink in its folder. Hiding does not: the target may be
      // /usr.
      if (!hides && remainders.empty() && rule.pattern.match(components)) remainders.emplace_back();
      for (const std::string& rest : remainders) {
        if (hides && rest.empty() && !rules_.hidden_by(components)) continue;
        const bool is_glob = has_wildcard(rest);
        entries.push_back(
            {trace_path(is_glob ? path : join_path(path, rest)), is_glob ? rest : "", rule.source});
      }
    }
    for (const ResolvedEntry& entry : entries) {
      // Do not extend the rule to /dev, or to a folder that holds the working directory.
      const std::string& real = entry.base.real;
      const bool is_too_wide =
          entry.glob.empty() && (is_within(real, "/dev") || is_within(resolved_.working_directory, real));
      if (!is_too_wide) resolved_.deny(list, entry);
    }
  }

  /// In a worktree or submodule, `.git` is a file that names the folder with the settings and hooks.
  void visit_git_pointer(const std::string& path) {
    constexpr std::string_view kPrefix = "gitdir:";
    if (!visited_.insert(path).second) return;
    const std::string text = read_file(path, 4096).value_or("");
    if (!text.starts_with(kPrefix)) return;
    const std::string own = join_path(parent_of(path), trim(std::string_view(text).substr(kPrefix.size())));
    const std::string common = join_path(own, trim(read_file(own + "/commondir", 4096).value_or(".")));
    for (const std::string& folder : {own, common}) {
      for (const std::string_view name : kRepositorySettings) {
        const std::string usual = join_path(path, name);
        const auto denial = rules_.write_denied_by(components_of(usual), FileType::other);
        if (!denial) continue;
        const Trace trace = trace_path(join_path(folder, name));
        if (rules_.write_denied_by(components_of(trace.real), FileType::other)) {
          resolved_.paths.push_back({RulePath::Role::write_denied, trace.real, trace.type});
        } else {
          resolved_.deny(&FileRules::protect, {trace, "", denial->rule->source});
        }
      }
    }
  }

  /// Looks at each protected name directly under `folder`, and at the symlinks in those that are folders.
  void visit_protected_names(const std::string& folder) {
    if (!visited_.insert(folder + "/").second) return;
    const auto visit = [&](const std::string& path, FileType type) {
      if (type == FileType::symlink) visit_symlink(path);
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
      match_rules(path, type);
      if (type == FileType::folder && !name.unless_folder) walk(path, 2, visit);
    }
  }

  ResolvedPolicy& resolved_;
  const FileRules& rules_ = resolved_.rules;
  size_t depth_;
  const SurveyOptions& options_;
  std::vector<PathPattern> read_globs_;
  std::set<std::string> glob_matches_;
  std::set<std::string> visited_;
};

}  // namespace

void search_files(ResolvedPolicy& resolved, size_t depth, const SurveyOptions& options) {
  FileSearch(resolved, depth, options).run();
}

}  // namespace cordon
