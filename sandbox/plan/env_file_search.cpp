#include "sandbox/plan/env_file_search.hpp"

#include <deque>

#include "sandbox/plan/users_folders.hpp"

namespace cordon {

void search_env_files(ResolvedPolicy& resolved, const SurveyOptions& options) {
  // A folder takes some 20 microseconds, and a launch must stay quick in the largest project.
  constexpr size_t kMaxFolders = 4000;
  const FileRules& rules = resolved.rules;
  const auto cover = [&](const std::string& path, FileType type) {
    if (rules.private_home.hiding_rule(components_of(path), type) != nullptr)
      resolved.paths.push_back({RulePath::Role::hidden, path, type});
  };
  PathSet roots;
  for (const FileRule& rule : rules.private_home.shown) {
    const RuleSource::Kind kind = rule.source.kind;
    const std::string& base = rule.pattern.base();
    if (kind != RuleSource::Kind::installation && kind != RuleSource::Kind::private_folder &&
        !is_package_folder_name(name_of(base)) && name_of(base) != ".git" && !is_system_folder(base) &&
        type_unless_silent(base) == FileType::folder && (rule.pattern.is_literal() || !rule.pattern.reach()))
      roots.insert(base);
  }
  // The usual place is watched even while it is empty.
  for (const std::string& root : roots)
    cover(join_path(root, ".env"), type_unless_silent(join_path(root, ".env")));

  roots = outermost(roots);
  std::deque<std::string> pending(roots.begin(), roots.end());
  for (size_t searched = 0; !pending.empty() && searched < kMaxFolders; ++searched, pending.pop_front()) {
    walk(pending.front(), 1, [&](const std::string& path, FileType type) {
      const std::string_view name = name_of(path);
      if (type == FileType::other && is_env_file_name(name)) cover(path, type);
      if (type == FileType::symlink && is_env_file_name(name)) {
        // Projects link `.env` to a file of another name.
        const auto target = trace_unless_silent(path);
        if (target && target->type == FileType::other && is_within_any(target->real, roots) &&
            !name_of(target->real).starts_with(".env") &&
            rules.private_home.hiding_rule(components_of(path), FileType::other) != nullptr)
          resolved.deny(&FileRules::deny_read, {*target, "", {RuleSource::Kind::env_file}});
      }
      if (type == FileType::folder && name != ".git" && !is_package_folder_name(name) &&
          !rules.read_denied_by(components_of(path)))
        pending.push_back(path);
    });
  }
  if (pending.empty() || !options.has_mounts) return;
  // With a write grant, the server itself can make that many folders.
  (rules.allow_write.empty() ? resolved.notices : resolved.weakenings)
      .push_back("the search for .env files stopped at " + pending.front() + ", after " +
                 std::to_string(kMaxFolders) +
                 " folders. Deeper ones are refused too, but get a cover only once they are opened");
}

}  // namespace cordon
