#include "sandbox/policy/file_access.hpp"

#include <algorithm>

#include "sandbox/policy/repositories.hpp"

namespace cordon {
namespace {

using Act = FileAccess::Act;
using Source = RuleSource::Kind;

std::optional<Refusal> check_read(const FileRules& rules, const FileAccess& access) {
  const HomeRules& home = rules.private_home;
  if ((rules.deny_read.empty() && !home.is_on()) || !access.path.starts_with('/')) return std::nullopt;
  if (home.is_own_copy(access.path)) return std::nullopt;
  if (const auto hidden = rules.hidden_by(components_of(access.path), access.type)) {
    // Build tools list each folder above the project. They see only the way to it.
    const bool lists_the_way = hidden->rule->source.kind == Source::users_folder &&
                               access.type == FileType::folder && home.is_on_the_way(access.path);
    if (!lists_the_way) return Refusal::by(hidden->rule->source, Grant::read);
  }
  for (const std::string& alias : access.aliases) {
    const auto hidden = rules.hidden_by(components_of(alias), access.type);
    if (!hidden || is_within_any(alias, rules.passable_symlinks) || home.is_own_copy(alias)) continue;
    // A `.env` is often a symlink. The remedy names its target, so a grant of that opens it.
    const auto grant = rules.allow_read.deepest(components_of(access.path));
    const bool is_granted = grant && grant->rule->pattern.base() == access.path;
    const Source kind = hidden->rule->source.kind;
    if (kind != Source::users_folder && !(kind == Source::env_file && is_granted))
      return Refusal::by(hidden->rule->source, Grant::read);
  }
  return std::nullopt;
}

/// For acts other than reading, which a read grant alone would not allow.
std::optional<Refusal> check_not_hidden(const FileRules& rules, const FileAccess& access) {
  auto refusal = check_read(rules, access);
  if (refusal) refusal->grant = Grant::none;
  return refusal;
}

std::optional<Refusal> check_connect(const FileRules& rules, const FileAccess& access) {
  if (auto hidden = check_not_hidden(rules, access)) {
    // The grant of a socket opens it too, unless a rule hides that very path.
    const Components path = components_of(access.path);
    const auto denied = rules.read_denied_by(path);
    if (access.aliases.empty() && (!denied || denied->depth < path.size())) hidden->grant = Grant::socket;
    return hidden;
  }
  if (rules.allows_socket(access.path)) return std::nullopt;
  return Refusal{"not in network.allowUnixSockets", Grant::socket};
}

std::optional<Refusal> check_private_write(const FileRules& rules, std::string_view written) {
  const Components path = components_of(written);
  const HomeRules& home = rules.private_home;
  if (const auto hidden = rules.read_denied_by(path); hidden && !home.is_own_copy(written))
    return Refusal::by(hidden->rule->source);
  // A rule for the private folder itself, or for one above it, means the host's folder of that name.
  const auto denied = rules.deny_write.deepest(path);
  if (!denied) return std::nullopt;
  const std::string folder = parent_of(path_of(path, denied->depth));
  const bool applies =
      home.is_own_copy(written) ? home.is_own_copy(folder) : is_within_any(folder, rules.private_folders);
  return applies ? std::optional(Refusal::by(denied->rule->source)) : std::nullopt;
}

const FileRule* passing_through(const RuleList& rules, const Components& path) {
  const auto found = std::find_if(rules.begin(), rules.end(),
                                  [&](const auto& rule) { return rule.pattern.passes_through(path); });
  return found == rules.end() ? nullptr : &*found;
}

/// A symlink in the middle of a rule's path would make the rule apply to some other place.
std::optional<Refusal> check_symlink(const FileRules& rules, const Components& path) {
  const FileRule* rule = passing_through(rules.deny_write, path);
  if (rule == nullptr) rule = passing_through(rules.deny_read, path);
  if (rule == nullptr) rule = passing_through(rules.pinned_symlinks, path);
  if (rule == nullptr && !rules.allow_protected.deepest(path)) rule = passing_through(rules.protect, path);
  // On the way to a grant, the next launch would follow it and grant its target.
  for (const auto* grants : {&rules.allow_write, &rules.allow_read, &rules.allow_socket}) {
    for (const FileRule& grant : *grants) {
      if (rule == nullptr && is_within(grant.pattern.base(), path_of(path, path.size()))) rule = &grant;
    }
  }
  if (rule == nullptr) return std::nullopt;
  return Refusal{.rule = "a symlink here would redirect " + rule->source.label(), .source = rule->source};
}

/// Programs save a file by renaming a new one over it, which a grant of that one file does not allow.
Refusal ungranted_write(const FileRules& rules, std::string_view path, const TypeLookup& type_of) {
  const bool beside_granted_file =
      std::any_of(rules.allow_write.begin(), rules.allow_write.end(), [&](const FileRule& grant) {
        return grant.pattern.is_literal() && parent_of(grant.pattern.base()) == parent_of(path) &&
               type_of(grant.pattern.base()) == FileType::other;
      });
  // The home folder is never offered, and in a private one each file can be granted by itself.
  if (!beside_granted_file || parent_of(path) == rules.private_home.own_home)
    return {"not in filesystem.allowWrite", Grant::write};
  return {"filesystem.allowWrite grants a single file here; to save it by rename, grant its folder",
          Grant::write_folder};
}

std::optional<Refusal> check_real_path(const FileRules& rules, const FileAccess& access,
                                       const TypeLookup& type_of) {
  // The next launch would follow it.
  if (access.type == FileType::symlink && std::ranges::count(rules.kept_folders, access.path) > 0)
    return Refusal{"a symlink here would redirect a private folder"};
  if (is_within_any(access.path, rules.kept_folders)) return std::nullopt;
  const Components path = components_of(access.path);
  if (const auto denial = rules.write_denied_by(path, access.type)) return Refusal::by(denial->rule->source);
  // A write grant alone opens what a private home hides.
  if (const auto hidden = rules.hidden_by(path, access.type);
      hidden && hidden->rule->source.kind != Source::users_folder) {
    return Refusal::by(hidden->rule->source,
                       hidden->depth == path.size() ? Grant::read_and_write : Grant::read_and_write_folder);
  }
  if (!rules.allow_write.deepest(path)) return ungranted_write(rules, access.path, type_of);
  return access.type == FileType::symlink ? check_symlink(rules, path) : std::nullopt;
}

std::optional<Refusal> check_aliases(const FileRules& rules, const FileAccess& access,
                                     const TypeLookup& type_of) {
  for (const std::string& alias : access.aliases) {
    const Components path = components_of(alias);
    const auto denial = rules.write_denied_by(path, FileType::folder);
    if (!denial || rules.private_home.is_own_copy(alias)) continue;
    // A write may go through a symlink that lies inside a denied folder, but not through one that a rule
    // names, or that is on the way to what it names.
    bool is_named = denial->depth == path.size() || !denial->rule->pattern.is_literal();
    for (size_t depth = 1; depth <= denial->depth && !is_named; ++depth)
      is_named = type_of(path_of(path, depth)) == FileType::symlink;
    if (is_named) return Refusal::by(denial->rule->source);
  }
  return std::nullopt;
}

std::optional<Refusal> check_write(const FileRules& rules, const FileAccess& access,
                                   const TypeLookup& type_of) {
  if (access.in_private_folder) return check_private_write(rules, access.path);
  auto refusal = check_real_path(rules, access, type_of);
  // A refusal that no grant would lift comes first, so that the user is not offered a useless remedy.
  if (refusal && refusal->grant == Grant::none) return refusal;
  if (auto denial = check_aliases(rules, access, type_of)) return denial;
  if (refusal) return refusal;
  if (auto hidden = check_not_hidden(rules, access)) return hidden;
  if (is_within_any(access.path, rules.kept_folders)) return std::nullopt;
  return check_repository_change(rules, access, type_of);
}

/// Whether a new folder at `path` could come to hold something that is granted.
bool leads_to_grant(const FileRules& rules, std::string_view path) {
  const Components components = components_of(path);
  return std::any_of(rules.allow_write.begin(), rules.allow_write.end(), [&](const FileRule& grant) {
    return !rules.is_suspended(grant) && grant.pattern.may_match_under(components);
  });
}

/// For an access that the rules allow with all their grants.
std::optional<Refusal> check_suspension(const FileRules& rules, const FileAccess& access) {
  if (rules.suspended.empty() || access.in_private_folder || !access.path.starts_with('/') ||
      is_within_any(access.path, rules.kept_folders))
    return std::nullopt;
  const Components path = components_of(access.path);
  const auto is_suspended = [&](const FileRule& rule) { return rules.is_suspended(rule); };
  const auto applies = [&](const FileRule* rule) { return is_suspended(*rule) && rule->pattern.match(path); };
  if (std::ranges::none_of(rules.allow_write.candidates_for(path), applies) &&
      std::ranges::none_of(rules.allow_read.candidates_for(path), applies))
    return std::nullopt;
  const FileRules rest = rules.rules_for(path, is_suspended);
  const bool writes = access.act != Act::read && access.act != Act::connect;
  if (!rest.hidden_by(path, access.type) && (!writes || rest.allow_write.deepest(path))) return std::nullopt;
  return Refusal{rules.suspended.reason};
}

std::optional<Refusal> check_with_all_grants(const FileRules& rules, const FileAccess& access,
                                             const TypeLookup& type_of) {
  switch (access.act) {
    case Act::read:
      return check_read(rules, access);
    case Act::connect:
      return check_connect(rules, access);
    case Act::move_with_folder:
      return check_real_path(rules, access, type_of);
    case Act::make_folder:
    case Act::write:
    case Act::remove:
      break;
  }
  auto refusal = check_write(rules, access, type_of);
  const bool is_step_to_grant = refusal && access.act == Act::make_folder && refusal->lacks_write_grant() &&
                                leads_to_grant(rules, access.path);
  return is_step_to_grant ? std::nullopt : std::move(refusal);
}

}  // namespace

std::optional<Refusal> check_access(const FileRules& rules, const FileAccess& access,
                                    const TypeLookup& type_of) {
  auto refusal = check_with_all_grants(rules, access, type_of);
  return refusal ? std::move(refusal) : check_suspension(rules, access);
}

std::optional<Refusal> check_access(const FileRules& rules, const FileAccess& access) {
  return check_access(rules, access, [](const std::string& path) { return type_at(path); });
}

}  // namespace cordon
