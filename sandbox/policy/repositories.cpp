#include "sandbox/policy/repositories.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace cordon {
namespace {

/// Asks about the same entry under `.git`, so that `allowProtected` applies to other folder names too.
std::optional<Refusal> check_as_in_dot_git(const FileRules& rules, const std::string& folder,
                                           const std::string& name) {
  const std::string usual = join_path(folder, name_of(folder) == ".git" ? name : ".git/" + name);
  const auto denial = rules.write_denied_by(components_of(usual), FileType::other);
  return denial ? std::optional(Refusal::by(denial->rule->source)) : std::nullopt;
}

}  // namespace

bool is_repository_marker(std::string_view name) {
  return equals_ignoring_case(name, "head") || equals_ignoring_case(name, "objects") ||
         equals_ignoring_case(name, "refs") || equals_ignoring_case(name, "commondir");
}

bool is_repository(const std::function<bool(std::string_view)>& has) {
  return has("HEAD") && ((has("objects") && has("refs")) || has("commondir"));
}

std::optional<Refusal> check_whole_repository(const FileRules& rules, const std::string& folder,
                                              std::string_view effect) {
  auto refusal = check_as_in_dot_git(rules, folder, "config");
  if (refusal) refusal->rule.append("; this would ").append(effect).append(" a git repository");
  return refusal;
}

std::optional<Refusal> check_repository_change(const FileRules& rules, const FileAccess& access,
                                               const TypeLookup& type_of) {
  const Components components = components_of(access.path);
  for (size_t depth = 0; depth < components.size(); ++depth) {
    const std::string name = to_lower(components[depth]);
    const bool is_setting = std::ranges::count(kRepositorySettings, name) != 0;
    const bool is_marker = is_repository_marker(name) && depth + 1 == components.size();
    if (!is_setting && !is_marker) continue;
    const std::string folder = path_of(components, depth);
    const auto has = [&](std::string_view entry) {
      return type_of(join_path(folder, entry)) != FileType::missing;
    };
    const auto will_have = [&](std::string_view entry) {
      return equals_ignoring_case(entry, name) || has(entry);
    };
    std::optional<Refusal> refusal;
    if (!is_repository(has)) {
      if (is_marker && is_repository(will_have))
        refusal = check_whole_repository(rules, folder, "make its folder");
    } else if (is_setting) {
      refusal = check_as_in_dot_git(rules, folder, name);
    } else if (access.act == FileAccess::Act::remove && name_of(folder) != ".git") {
      // Its settings would lose their protection, and a linked worktree would still read them.
      refusal = check_whole_repository(rules, folder, "disguise");
    }
    if (refusal) return refusal;
  }
  return std::nullopt;
}

}  // namespace cordon
