#include "sandbox/policy/file_rules.hpp"

#include <algorithm>

namespace cordon {
namespace {

using Match = FileRules::Match;

/// How many components lead to the first installed package in `path`. A grant inside a package makes that a
/// project like any other.
size_t package_depth(const RuleList& grants, const Components& path) {
  if (std::ranges::find(path, kNodeModules) == path.end()) return path.size();
  const auto grant = grants.deepest(path);
  const size_t granted = grant ? components_of(grant->rule->pattern.base()).size() : path.size();
  for (size_t at = std::max<size_t>(granted, 1) - 1; at < path.size(); ++at) {
    if (path[at] == kNodeModules) return at + 2;
  }
  return path.size();
}

/// A shell's prompt runs git in any folder that the user enters, so repositories are protected in packages
/// too.
bool is_lifted_in_packages(const FileRule& rule) {
  return rule.source.kind == RuleSource::Kind::protected_name && rule.pattern.base() == "/" &&
         !is_within(rule.source.entry, ".git");
}

std::optional<Match> shallowest(const RuleList& rules, const Components& path, FileType type,
                                size_t package_depth = SIZE_MAX) {
  std::optional<Match> best;
  for (const FileRule* rule : rules.candidates_for(path)) {
    const auto match = rule->pattern.match(path);
    if (!match) continue;
    if (rule->unless_folder && (type == FileType::folder || match->deepest != path.size())) continue;
    const size_t depth = rule->unless_folder ? match->deepest : match->shallowest;
    if (depth > package_depth && is_lifted_in_packages(*rule)) continue;
    if (!best || depth < best->depth) best = Match{rule, depth};
  }
  return best;
}

}  // namespace

void FileRules::pin_way_to(const Trace& trace, const RuleSource& source) {
  for (const Symlink& symlink : trace.symlinks)
    pinned_symlinks.push_back({PathPattern(symlink.path), source});
  for (const std::string& folder : trace.folders_left)
    pinned_symlinks.push_back({PathPattern(folder), source});
}

std::optional<Match> FileRules::read_denied_by(const Components& path) const {
  const auto denied = deny_read.deepest(path);
  if (!denied) return std::nullopt;
  for (const FileRule* rule : deny_read.candidates_for(path)) {
    if (rule->source.is_absolute() && rule->pattern.match(path)) return Match{rule, path.size()};
  }
  if (const auto allowed = allow_read.deepest(path); allowed && allowed->depth >= denied->depth)
    return std::nullopt;
  if (const auto implied = implied_read.deepest(path); implied && implied->depth > denied->depth)
    return std::nullopt;
  return denied;
}

std::optional<Match> FileRules::hidden_by(const Components& path, FileType type) const {
  if (const auto denied = read_denied_by(path)) return denied;
  const FileRule* rule = private_home.hiding_rule(path, type);
  return rule == nullptr ? std::nullopt : std::optional(Match{rule, path.size()});
}

bool FileRules::is_changed_on_host(std::string_view path) const {
  return private_home.is_on() && path.starts_with('/') && !private_home.is_own_copy(path) &&
         hidden_by(components_of(parent_of(path)));
}

RuleList FileRules::read_globs() const {
  RuleList globs;
  for (const auto* list : {&deny_read, &allow_read}) {
    for (const FileRule& rule : *list) {
      if (!rule.pattern.is_literal() && !deny_read.empty()) globs.push_back(rule);
    }
  }
  for (const FileRule& rule : private_home.shown) {
    if (!rule.pattern.is_literal() && hidden_by(components_of(rule.pattern.base()))) globs.push_back(rule);
  }
  return globs;
}

bool FileRules::is_reopened_by_glob(const Components& path) const {
  const auto reopens = [&](const RuleList& granted, const RuleList& hidden) {
    const auto grant = granted.deepest(path);
    return grant && !grant->rule->pattern.is_literal() && hidden.deepest(path);
  };
  return (reopens(allow_read, deny_read) || reopens(private_home.shown, private_home.users_folders)) &&
         !hidden_by(path);
}

std::optional<Match> FileRules::write_denied_by(const Components& path, FileType type) const {
  if (!kept_folders.empty() && is_within_any(path_of(path, path.size()), kept_folders)) return std::nullopt;
  if (const auto denied = shallowest(deny_write, path, type)) return denied;
  if (allow_protected.deepest(path)) return std::nullopt;
  return shallowest(protect, path, type, package_depth(allow_write, path));
}

bool FileRules::has_rule_for_name(std::string_view name) const {
  return deny_read.can_end_at(name) || deny_write.can_end_at(name) || protect.can_end_at(name) ||
         (private_home.is_on() && is_env_file_name(name));
}

bool FileRules::allows_socket(std::string_view path) const {
  return allow_socket.deepest(components_of(path)).has_value();
}

bool FileRules::is_suspended(const FileRule& rule) const {
  const auto& [kind, entry] = rule.source;
  return (kind == RuleSource::Kind::allow_read && std::ranges::count(suspended.read, entry) > 0) ||
         (kind == RuleSource::Kind::allow_write && std::ranges::count(suspended.write, entry) > 0);
}

FileRules FileRules::rules_for(const Components& path,
                               const std::function<bool(const FileRule&)>& is_left_out) const {
  const auto copy = [&](const RuleList& from, RuleList& to) {
    for (const FileRule* rule : from.candidates_for(path)) {
      if (!is_left_out(*rule)) to.push_back(*rule);
    }
  };
  FileRules rest;
  for (const auto list :
       {&FileRules::deny_read, &FileRules::allow_read, &FileRules::implied_read, &FileRules::allow_write})
    copy(this->*list, rest.*list);
  for (const auto list : {&HomeRules::users_folders, &HomeRules::shown})
    copy(private_home.*list, rest.private_home.*list);
  return rest;
}

}  // namespace cordon
