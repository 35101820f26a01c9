#include "sandbox/policy/file_rules.hpp"

#include <algorithm>

namespace cordon {
namespace {

using Match = FileRules::Match;

std::optional<Match> shallowest(const RuleList& rules, const Components& path, FileType type) {
  std::optional<Match> best;
  for (const FileRule* rule : rules.candidates_for(path)) {
    const auto match = rule->pattern.match(path);
    if (!match) continue;
    if (rule->unless_folder && (type == FileType::folder || match->deepest != path.size())) continue;
    const size_t depth = rule->unless_folder ? match->deepest : match->shallowest;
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

std::optional<Match> FileRules::deepest(const RuleList& rules, const Components& path) {
  std::optional<Match> best;
  for (const FileRule* rule : rules.candidates_for(path)) {
    const auto match = rule->pattern.match(path);
    if (match && (!best || match->deepest > best->depth)) best = Match{rule, match->deepest};
  }
  return best;
}

std::optional<Match> FileRules::hidden_by(const Components& path) const {
  const auto denied = deepest(deny_read, path);
  if (!denied) return std::nullopt;
  if (const auto allowed = deepest(allow_read, path); allowed && allowed->depth >= denied->depth)
    return std::nullopt;
  if (const auto implied = deepest(implied_read, path); implied && implied->depth > denied->depth)
    return std::nullopt;
  return denied;
}

RuleList FileRules::read_globs() const {
  RuleList globs;
  for (const auto* list : {&deny_read, &allow_read}) {
    for (const FileRule& rule : *list) {
      if (!rule.pattern.is_literal() && !deny_read.empty()) globs.push_back(rule);
    }
  }
  return globs;
}

bool FileRules::is_reopened_by_glob(const Components& path) const {
  const auto allowed = deepest(allow_read, path);
  return allowed && !allowed->rule->pattern.is_literal() && deepest(deny_read, path) && !hidden_by(path);
}

std::optional<Match> FileRules::write_denied_by(const Components& path, FileType type) const {
  if (!kept_folders.empty() && is_within_any(path_of(path, path.size()), kept_folders)) return std::nullopt;
  if (const auto denied = shallowest(deny_write, path, type)) return denied;
  if (deepest(allow_protected, path)) return std::nullopt;
  return shallowest(protect, path, type);
}

bool FileRules::has_rule_for_name(std::string_view name) const {
  return deny_read.can_end_at(name) || deny_write.can_end_at(name) || protect.can_end_at(name);
}

bool FileRules::allows_socket(std::string_view path) const {
  return deepest(allow_socket, components_of(path)).has_value();
}

}  // namespace cordon
