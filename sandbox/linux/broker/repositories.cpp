#include "sandbox/linux/broker/repositories.hpp"

#include "base/text.hpp"

namespace cordon {
namespace {

/// `arriving` counts as present.
bool looks_like_repository(const std::string& folder, std::string_view arriving) {
  const auto has = [&](std::string_view name) {
    return equals_ignoring_case(name, arriving) || type_at(join_path(folder, name)) != FileType::missing;
  };
  return has("HEAD") && ((has("objects") && has("refs")) || has("commondir"));
}

}  // namespace

bool is_repository_mark(std::string_view name) {
  return equals_ignoring_case(name, "head") || equals_ignoring_case(name, "objects") ||
         equals_ignoring_case(name, "refs") || equals_ignoring_case(name, "commondir");
}

std::optional<Refusal> refuse_repository_change(const FileRules& rules, const std::string& path) {
  const Components components = components_of(path);
  for (size_t depth = 0; depth < components.size(); ++depth) {
    const std::string name = to_lower(components[depth]);
    const bool is_obeyed =
        name == "config" || name == "config.worktree" || name == "hooks" || name == "commondir";
    const bool is_mark = is_repository_mark(name);
    if (!is_obeyed && !(is_mark && depth + 1 == components.size())) continue;
    const std::string folder = path_of(components, depth);
    const bool exists = looks_like_repository(folder, "");
    if (exists ? !is_obeyed : !is_mark || !looks_like_repository(folder, name)) continue;
    if (!exists && name_of(folder) == ".git") continue;  // Its settings are protected by name.
    // Asking about the usual place lets `allowProtected` apply here too.
    const std::string usual = join_path(folder, ".git/" + (exists ? name : "config"));
    if (const auto locked = rules.locked_by(components_of(usual), FileType::other)) {
      return Refusal{locked->rule->label + (exists ? "" : "; this would make its folder a git repository")};
    }
  }
  return std::nullopt;
}

}  // namespace cordon
