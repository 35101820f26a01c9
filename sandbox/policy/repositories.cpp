#include "sandbox/policy/repositories.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace cordon {
namespace {

/// `new_entry` counts as present.
bool is_repository(const std::string& folder, std::string_view new_entry, const TypeLookup& type_of) {
  const auto has = [&](std::string_view name) {
    return equals_ignoring_case(name, new_entry) || type_of(join_path(folder, name)) != FileType::missing;
  };
  return has("HEAD") && ((has("objects") && has("refs")) || has("commondir"));
}

/// Asks about the same entry under `.git`, so that `allowProtected` applies to other folder names too.
std::optional<Refusal> check_as_in_dot_git(const FileRules& rules, const std::string& folder,
                                           const std::string& name) {
  const std::string usual = join_path(folder, ".git/" + name);
  const auto denial = rules.write_denied_by(components_of(usual), FileType::other);
  return denial ? std::optional(Refusal::by(denial->rule->source)) : std::nullopt;
}

}  // namespace

bool is_repository_marker(std::string_view name) {
  return equals_ignoring_case(name, "head") || equals_ignoring_case(name, "objects") ||
         equals_ignoring_case(name, "refs") || equals_ignoring_case(name, "commondir");
}

std::optional<Refusal> check_repository_change(const FileRules& rules, std::string_view path,
                                               const TypeLookup& type_of) {
  const Components components = components_of(path);
  for (size_t depth = 0; depth < components.size(); ++depth) {
    const std::string name = to_lower(components[depth]);
    const bool is_setting = std::ranges::count(kRepositorySettings, name) != 0;
    const bool is_marker = is_repository_marker(name);
    if (!is_setting && !(is_marker && depth + 1 == components.size())) continue;

    const std::string folder = path_of(components, depth);
    if (is_repository(folder, "", type_of)) {
      if (!is_setting) continue;
      if (auto refusal = check_as_in_dot_git(rules, folder, name)) return refusal;
    } else if (is_marker && name_of(folder) != ".git" && is_repository(folder, name, type_of)) {
      // A folder called .git may be completed, since its settings are protected by name.
      if (auto refusal = check_as_in_dot_git(rules, folder, "config")) {
        refusal->rule += "; this would make its folder a git repository";
        return refusal;
      }
    }
  }
  return std::nullopt;
}

}  // namespace cordon
