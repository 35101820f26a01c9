#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/files.hpp"
#include "sandbox/plan/ripgrep.hpp"
#include "sandbox/policy/rule_list.hpp"

namespace cordon {

/// Looks for the names that globs end in. It walks a small tree itself. The rest of a large one goes to
/// ripgrep, which is slow to start but uses every core, and works in the background until `finish`.
class DeepSearch {
 public:
  using Found = std::vector<std::pair<std::string, FileType>>;

  /// Only for the globs that reach below `depth`.
  DeepSearch(const RuleList& globs, size_t depth);

  /// Every file that matches, and for each folder that does, itself or the files in it. More may be found,
  /// but no symlink.
  Found finish() &&;

 private:
  Found found_;
  std::optional<Ripgrep> ripgrep_;
};

}  // namespace cordon
