#include "sandbox/policy/rule_list.hpp"

#include <algorithm>

namespace cordon {
namespace {

constexpr size_t kRootHash = 0;

/// FNV-1a, going on from `hash`. Letters of either case hash alike.
size_t hash_in(size_t hash, std::string_view name) {
  constexpr size_t kPrime = 0x100'0000'01b3;
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c | ' ')) * kPrime;
  return (hash ^ '/') * kPrime;
}

}  // namespace

size_t RuleList::slot_of(size_t hash) {
  return (hash ^ hash >> 32) % HashFilter().size();
}

RuleList::RuleList(std::initializer_list<FileRule> rules) {
  for (const FileRule& rule : rules) push_back(rule);
}

void RuleList::push_back(FileRule rule) {
  const size_t index = rules_.size();
  const PathPattern& pattern = rules_.emplace_back(std::move(rule)).pattern;
  size_t place = kRootHash;
  for (std::string_view base = pattern.base(); base.size() > 1;) place = hash_in(place, take_name(base));
  const std::string_view last = pattern.last_component();
  if (!pattern.is_literal() && has_wildcard(last)) {
    wildcard_endings_.try_emplace({std::string(last), pattern.letter_case()}, index);
  } else {
    last_names_.insert(hash_in(kRootHash, last));
    if (!pattern.is_literal()) {
      bases_of_named_globs_.set(slot_of(place));
      place = hash_in(place, last);
    }
  }
  by_place_.emplace(place, index);
  places_.set(slot_of(place));
}

std::vector<const FileRule*> RuleList::candidates_for(const Components& path) const {
  std::vector<const FileRule*> found;
  if (rules_.empty()) return found;
  const auto add = [&](size_t place) {
    if (!places_[slot_of(place)]) return;
    const auto [first, last] = by_place_.equal_range(place);
    for (auto entry = first; entry != last; ++entry) found.push_back(&rules_[entry->second]);
  };
  size_t base = kRootHash;
  for (size_t depth = 0;; base = hash_in(base, path[depth++])) {
    add(base);
    if (depth == path.size()) break;
    if (!bases_of_named_globs_[slot_of(base)]) continue;
    // The name directly under the base is looked up in the next round.
    for (size_t below = depth + 1; below < path.size(); ++below) add(hash_in(base, path[below]));
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::optional<RuleList::Match> RuleList::deepest(const Components& path) const {
  std::optional<Match> best;
  for (const FileRule* rule : candidates_for(path)) {
    const auto match = rule->pattern.match(path);
    if (match && (!best || match->deepest > best->depth)) best = Match{rule, match->deepest};
  }
  return best;
}

bool RuleList::can_end_at(std::string_view name) const {
  const auto fits = [&](const auto& ending) { return rules_[ending.second].pattern.can_end_at(name); };
  return last_names_.contains(hash_in(kRootHash, name)) || std::ranges::any_of(wildcard_endings_, fits);
}

}  // namespace cordon
