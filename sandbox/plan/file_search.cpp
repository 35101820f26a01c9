#include "sandbox/plan/file_search.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <set>

#include "sandbox/plan/deep_search.hpp"
#include "sandbox/plan/repository_search.hpp"
#include "sandbox/policy/protected_names.hpp"

namespace cordon {
namespace {

/// A walk finds all down to the search depth. Below that, `DeepSearch` looks for the read globs.
class FileSearch {
 public:
  FileSearch(ResolvedPolicy& resolved, size_t depth, const SurveyOptions& options)
      : resolved_(resolved), depth_(depth), options_(options), read_globs_(resolved.rules.read_globs()) {}

  void run() {
    DeepSearch deep(read_globs_, options_.has_mounts ? depth_ : SIZE_MAX);
    const auto found = list_candidates();
    if (!rules_.allow_write.empty()) visit_users_files();
    for (const auto& [path, type] : found) {
      if (type == FileType::symlink) {
        visit_symlink(path);
      } else {
        type == FileType::folder ? visit_folder(path) : match_rules(path, type);
      }
    }
    for (const auto& [path, type] : std::move(deep).finish()) match_rules(path, type);
  }

 private:
  std::vector<std::pair<std::string, FileType>> list_candidates() {
    std::map<std::string, size_t> depths;
    for (const FileRule& grant : rules_.allow_write) {
      if (!rules_.hidden_by(components_of(grant.pattern.base()))) depths[grant.pattern.base()] = depth_;
    }
    for (const FileRule& glob : read_globs_) {
      size_t& depth = depths[glob.pattern.base()];
      depth = std::max(depth, std::min(glob.pattern.reach().value_or(depth_), depth_));
    }
    std::vector<std::pair<std::string, FileType>> found;
    for (const auto& [root, depth] : depths) {
      if (type_unless_silent(root) == FileType::missing) continue;
      match_read_globs(components_of(root));
      walk(root, depth, [&](const std::string& path, FileType type) {
        if (type == FileType::symlink || type == FileType::folder || may_match(name_of(path)))
          found.emplace_back(path, type);
      });
    }
    return found;
  }

  /// These may lie outside every grant, and yet lead into one: with GNU Stow, ~/.bashrc is a symlink into a
  /// repository.
  void visit_users_files() {
    protect_git_files(search_user_git_settings(resolved_.rules, resolved_.environments));
    for (const auto& [folder, glob] : resolved_.anchored_names) visit_protected_name(folder, glob);
    visit_protected_names(resolved_.home);
    visit_protected_names(resolved_.working_directory);
    PathSet starts = resolved_.granted_folders;
    starts.insert(resolved_.working_directory);
    for (const std::string& start : starts) {
      for (std::string folder = start; visit_repository(folder);) folder = parent_of(folder);
    }
  }

  bool may_match(std::string_view name) const {
    return rules_.has_rule_for_name(name) || read_globs_.can_end_at(name);
  }

  void visit_folder(const std::string& path) {
    const std::string_view name = name_of(path);
    if (!options_.brokered && !is_silent_mount(path)) deny_if_unsearchable(path);
    if (name == ".git" && !rules_.allow_write.empty()) visit_protected_names(parent_of(path));
    if (name == ".git" || name == "refs") visit_repository(parent_of(path));
    if (may_match(name)) match_rules(path, FileType::folder);
  }

  /// Without the broker, a server can chmod a folder so that the next launch finds nothing to protect in it.
  void deny_if_unsearchable(const std::string& folder) {
    struct stat status {};
    if (access(folder.c_str(), R_OK | X_OK) == 0 || lstat(folder.c_str(), &status) != 0 ||
        status.st_uid != geteuid())
      return;
    resolved_.notices.push_back(folder + " cannot be searched, so it is read-only in the sandbox");
    resolved_.deny(&FileRules::deny_write, {trace_path(folder), "", {RuleSource::Kind::unsearchable_folder}});
  }

  void match_read_globs(const Components& path) {
    for (const FileRule* glob : read_globs_.candidates_for(path)) {
      const auto match = glob->pattern.match(path);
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
    if (type == FileType::other && name_of(path) == ".git") visit_repository(parent_of(path));
    const auto denial = rules_.write_denied_by(components, type);
    if (!denial) return;
    // The search may have gone deeper for a read glob. Where the broker holds the write rules, they get a
    // mount only down to the search depth.
    const std::string top = path_of(components, denial->depth);
    bool is_in_range = false;
    for (size_t levels = 0; levels <= denial->depth && (levels <= depth_ || !options_.brokered); ++levels)
      is_in_range =
          is_in_range || resolved_.granted_folders.contains(path_of(components, denial->depth - levels));
    if (is_in_range)
      resolved_.paths.push_back({RulePath::Role::write_denied, top, top == path ? type : FileType::folder});
  }

  /// Extends the rules that match a symlink's name to its target.
  void visit_symlink(const std::string& path) {
    if (!visited_.insert(path).second) return;
    extend_through_symlink(&FileRules::deny_read, path);
    extend_through_symlink(&FileRules::deny_write, path);
    if (!rules_.allow_protected.deepest(components_of(path)))
      extend_through_symlink(&FileRules::protect, path);
  }

  /// A rule that leads into a silent mount applies to all of it, since the mount may answer later.
  static ResolvedEntry entry_at(const std::string& path, const std::string& glob, const RuleSource& source) {
    try {
      return {trace_path(path, Patience::brief), glob, source};
    } catch (const SilentMount& silent) {
      return {{.real = silent.point(), .type = FileType::folder, .symlinks = {}}, "", source};
    }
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
        if (hides && rest.empty() && !rules_.read_denied_by(components)) continue;
        const bool is_glob = has_wildcard(rest);
        entries.push_back(entry_at(is_glob ? path : join_path(path, rest), is_glob ? rest : "", rule.source));
      }
    }
    for (const ResolvedEntry& entry : entries) {
      const std::string& real = entry.base.real;
      if (entry.glob.empty() && is_within(real, "/dev")) continue;
      if (!entry.glob.empty() || !is_within(resolved_.working_directory, real)) {
        resolved_.deny(list, entry);
      } else if (hides || is_within_any(resolved_.working_directory, resolved_.writable_roots)) {
        resolved_.weakenings.push_back(entry.source.label() + " is not extended to " + real +
                                       ", where the symlink " + path +
                                       " leads, because the server was started there");
      }
    }
  }

  /// False if the folder has been visited before.
  bool visit_repository(const std::string& folder) {
    if (rules_.allow_write.empty() || !visited_.insert(folder + "//git").second) return false;
    if (!is_silent_mount(folder)) protect_git_files(search_repository(rules_, folder));
    return true;
  }

  void protect_git_files(const std::vector<GitFile>& files) {
    for (const auto& [trace, source] : files) {
      if (rules_.write_denied_by(components_of(trace.real), FileType::other) && trace.symlinks.empty()) {
        resolved_.paths.push_back({RulePath::Role::write_denied, trace.real, trace.type});
      } else {
        resolved_.deny(&FileRules::protect, {trace, "", source});
      }
    }
  }

  void visit_protected_names(const std::string& folder) {
    if (!visited_.insert(folder + "/").second) return;
    for (const ProtectedName& name : protected_names()) {
      if (!name.only_in_home && !name.unless_folder) visit_protected_name(folder, name.glob);
    }
    if (const std::string dot_git = join_path(folder, ".git"); type_of(dot_git) == FileType::other)
      match_rules(dot_git, FileType::other);
  }

  /// Looks at the name under `folder`, and at the symlinks in it if it is a folder.
  void visit_protected_name(const std::string& folder, std::string_view glob) {
    const auto visit = [&](const std::string& path, FileType type) {
      if (type == FileType::symlink) visit_symlink(path);
    };
    std::string path = folder;
    FileType type = type_of(folder);
    const Components steps = components_of(glob);
    size_t taken = 0;
    for (; taken < steps.size() && type == FileType::folder && !has_wildcard(steps[taken]); ++taken) {
      path = join_path(path, steps[taken]);
      type = type_of(path);
    }
    visit(path, type);
    if (taken < steps.size() || type == FileType::missing || type == FileType::symlink) return;
    match_rules(path, type);
    if (type == FileType::folder) walk(path, 2, visit);
  }

  /// For a path whose folder is real.
  static FileType type_of(const std::string& path) {
    return is_silent_mount(parent_of(path)) ? FileType::missing : type_at(path);
  }

  ResolvedPolicy& resolved_;
  const FileRules& rules_ = resolved_.rules;
  size_t depth_;
  const SurveyOptions& options_;
  RuleList read_globs_;
  std::set<std::string> glob_matches_;
  std::set<std::string> visited_;
};

}  // namespace

void search_files(ResolvedPolicy& resolved, size_t depth, const SurveyOptions& options) {
  FileSearch(resolved, depth, options).run();
}

}  // namespace cordon
