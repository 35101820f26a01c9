#pragma once

#include <bitset>
#include <initializer_list>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "sandbox/policy/path_pattern.hpp"
#include "sandbox/policy/refusal.hpp"

namespace cordon {

struct FileRule {
  PathPattern pattern;
  RuleSource source;
  /// The rule matches a file or symlink of this name, but not a folder or what is in it.
  bool unless_folder = false;
};

/// Rules in the order of their addition, with an index, so that the time to match a path does not grow with
/// their number.
class RuleList {
 public:
  RuleList() = default;
  RuleList(std::initializer_list<FileRule> rules);

  void push_back(FileRule rule);

  auto begin() const { return rules_.begin(); }
  auto end() const { return rules_.end(); }
  bool empty() const { return rules_.empty(); }
  const std::vector<FileRule>& all() const { return rules_; }

  /// In their order: every rule that matches `path`, and perhaps a few more.
  std::vector<const FileRule*> candidates_for(const Components& path) const;
  struct Match {
    const FileRule* rule;
    /// How many leading components of the path the rule matched.
    size_t depth;
  };
  std::optional<Match> deepest(const Components& path) const;
  /// False if no rule's match could have `name` as its last component.
  bool can_end_at(std::string_view name) const;

 private:
  /// A set of hashes that may seem to hold a few more. Most look-ups miss, and end there.
  using HashFilter = std::bitset<4096>;
  static size_t slot_of(size_t hash);

  std::vector<FileRule> rules_;
  /// By the hash of a rule's base. For a glob that ends in a plain name, that name is hashed in too.
  std::unordered_multimap<size_t, size_t> by_place_;
  HashFilter places_;
  HashFilter bases_of_named_globs_;
  /// The hashes of the last components that have no wildcard.
  std::unordered_set<size_t> last_names_;
  /// One rule for each of the other last components.
  std::map<std::pair<std::string, PathPattern::Case>, size_t> wildcard_endings_;
};

}  // namespace cordon
