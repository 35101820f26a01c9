#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.hpp"

namespace cordon {

bool has_wildcard(std::string_view text);
/// Throws an Error that says what is wrong with a path or glob from a profile.
void require_path_rule(std::string_view text);

/// A literal path, followed by a glob that may be empty. It covers what it matches and all below that.
/// A glob component also matches its own text, so `[id]` covers a folder of that name.
class PathPattern {
 public:
  enum class Case { exact, ignored };

  PathPattern() : PathPattern("/") {}
  explicit PathPattern(std::string_view base, std::string_view glob = {}, Case letter_case = Case::exact);

  /// How many components long the shortest and the longest matching ancestor of `path` (or itself) are.
  struct Match {
    size_t shallowest;
    size_t deepest;
  };
  std::optional<Match> match(const Components& path) const;

  /// Whether a match could have `name` as its last component.
  bool can_end_at(std::string_view name) const;

  /// Whether `path` is a folder on the way to a match, so that a symlink there would redirect the pattern.
  bool passes_through(const Components& path) const;
  /// Like `passes_through`, but a leading `**` counts too.
  bool may_match_under(const Components& folder) const;
  /// The glob that is left to match under `path`, when `passes_through(path)`.
  std::vector<std::string> remainders_under(const Components& path) const;

  const std::string& base() const { return base_; }
  std::string glob() const { return glob_from(0); }
  Case letter_case() const { return case_; }
  bool is_literal() const { return glob_.empty(); }
  /// How many levels under the base a match lies; nothing when `**` makes that unbounded.
  std::optional<size_t> reach() const;
  std::string_view last_component() const;

 private:
  /// Bit i is set when the first i glob components match all that was consumed.
  using States = unsigned long long;
  static States bit(size_t part) { return States{1} << part; }
  States with_empty_spans(States states) const;
  States advance(States states, std::string_view name) const;
  bool component_matches(size_t part, std::string_view name) const;
  bool agrees_with_base(const Components& path) const;
  std::string glob_from(size_t first) const;

  std::string base_;
  size_t base_depth_;
  std::vector<std::string> glob_;
  Case case_;
  /// Bit i is set if glob component i is `**`, or has other wildcards.
  States any_depth_parts_ = 0;
  States wildcard_parts_ = 0;
};

}  // namespace cordon
