#include "sandbox/policy/file_rules.hpp"

#include <algorithm>

namespace cordon {
namespace {

using Hit = FileRules::Hit;

std::optional<Hit> deepest(const std::vector<FileRule>& rules, const Components& path) {
  std::optional<Hit> best;
  for (const FileRule& rule : rules) {
    const auto match = rule.pattern.match(path);
    if (match && (!best || match->deepest > best->depth)) best = Hit{&rule, match->deepest};
  }
  return best;
}

std::optional<Hit> shallowest(const std::vector<FileRule>& rules, const Components& path, FileType type) {
  std::optional<Hit> best;
  for (const FileRule& rule : rules) {
    const auto match = rule.pattern.match(path);
    if (!match) continue;
    if (rule.unless_folder && (type == FileType::folder || match->deepest != path.size())) continue;
    const size_t depth = rule.unless_folder ? match->deepest : match->shallowest;
    if (!best || depth < best->depth) best = Hit{&rule, depth};
  }
  return best;
}

const FileRule* passing_through(const std::vector<FileRule>& rules, const Components& path) {
  const auto found = std::find_if(rules.begin(), rules.end(),
                                  [&](const auto& rule) { return rule.pattern.passes_through(path); });
  return found == rules.end() ? nullptr : &*found;
}

}  // namespace

std::optional<Hit> FileRules::hidden_by(const Components& path) const {
  const auto denied = deepest(deny_read, path);
  if (!denied) return std::nullopt;
  if (const auto allowed = deepest(allow_read, path); allowed && allowed->depth >= denied->depth)
    return std::nullopt;
  if (const auto implied = deepest(implied_read, path); implied && implied->depth > denied->depth)
    return std::nullopt;
  return denied;
}

std::vector<PathPattern> FileRules::read_globs() const {
  std::vector<PathPattern> globs;
  for (const auto* list : {&deny_read, &allow_read}) {
    for (const FileRule& rule : *list) {
      if (!rule.pattern.is_literal() && !deny_read.empty()) globs.push_back(rule.pattern);
    }
  }
  return globs;
}

bool FileRules::is_reopened_by_glob(const Components& path) const {
  const auto allowed = deepest(allow_read, path);
  return allowed && !allowed->rule->pattern.is_literal() && deepest(deny_read, path) && !hidden_by(path);
}

std::optional<Hit> FileRules::locked_by(const Components& path, FileType type) const {
  if (!kept_folders.empty() && is_within_any(path_of(path, path.size()), kept_folders)) return std::nullopt;
  if (const auto denied = shallowest(deny_write, path, type)) return denied;
  if (deepest(allow_protected, path)) return std::nullopt;
  return shallowest(protect, path, type);
}

std::optional<Refusal> FileRules::refuse_link(const Components& path) const {
  const FileRule* rule = passing_through(deny_write, path);
  if (rule == nullptr) rule = passing_through(deny_read, path);
  if (rule == nullptr) rule = passing_through(pinned_links, path);
  if (rule == nullptr && !deepest(allow_protected, path)) rule = passing_through(protect, path);
  // The next launch would follow such a link and grant whatever it leads to.
  for (const auto* grants : {&allow_write, &allow_read, &allow_socket}) {
    for (const FileRule& grant : *grants) {
      if (rule == nullptr && is_within(grant.pattern.base(), path_of(path, path.size()))) rule = &grant;
    }
  }
  if (rule == nullptr) return std::nullopt;
  return Refusal{"a link here would redirect " + rule->label};
}

std::optional<Refusal> FileRules::refuse_write(std::string_view path, FileType type) const {
  if (is_within_any(path, kept_folders)) return std::nullopt;
  const Components components = components_of(path);
  if (const auto locked = locked_by(components, type)) return Refusal{locked->rule->label};
  if (const auto hidden = hidden_by(components)) {
    return Refusal{hidden->rule->label,
                   hidden->depth == components.size() ? Grant::read_and_write : Grant::read_and_write_folder};
  }
  if (!deepest(allow_write, components)) return Refusal{"not in filesystem.allowWrite", Grant::write};
  return type == FileType::symlink ? refuse_link(components) : std::nullopt;
}

std::optional<Refusal> FileRules::refuse_private_write(std::string_view path) const {
  const Components components = components_of(path);
  if (const auto hidden = hidden_by(components)) return Refusal{hidden->rule->label};
  // A rule for the whole folder, or for one above it, speaks of the host's.
  const auto denied = deepest(deny_write, components);
  if (denied && is_within_any(parent_of(path_of(components, denied->depth)), private_folders)) {
    return Refusal{denied->rule->label};
  }
  return std::nullopt;
}

bool FileRules::singles_out(std::string_view name) const {
  const auto any_in = [&](const std::vector<FileRule>& rules) {
    return std::any_of(rules.begin(), rules.end(),
                       [&](const FileRule& rule) { return rule.pattern.can_end_at(name); });
  };
  return any_in(deny_read) || any_in(deny_write) || any_in(protect);
}

bool FileRules::leads_to_grant(std::string_view path) const {
  const Components components = components_of(path);
  return std::any_of(allow_write.begin(), allow_write.end(), [&](const FileRule& grant) {
    const PathPattern& pattern = grant.pattern;
    return pattern.passes_through(components) || (!pattern.reach() && is_within(path, pattern.base()));
  });
}

bool FileRules::allows_socket(std::string_view path) const {
  return deepest(allow_socket, components_of(path)).has_value();
}

}  // namespace cordon
