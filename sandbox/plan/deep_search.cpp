#include "sandbox/plan/deep_search.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

#include "base/path.hpp"
#include "base/remote_mounts.hpp"
#include "base/trace.hpp"

namespace cordon {

DeepSearch::DeepSearch(const RuleList& globs, size_t depth) {
  // In units of the time that one name takes. A small tree has some 500 folders of 20 names.
  constexpr size_t kEffortOfFolder = 30;
  constexpr size_t kEffortOfSmallTree = 25'000;
  constexpr size_t kAllLevels = SIZE_MAX;

  // The levels to search in each folder. A folder comes before those in it, so none is walked twice.
  std::map<std::string, size_t> pending;
  const auto add = [&](const std::string& folder, size_t levels) {
    // `walk` skips these two by itself, but ripgrep would search them as roots.
    if (levels > 0 && folder != "/proc" && folder != "/sys")
      pending[folder] = std::max(pending[folder], levels);
  };
  RipgrepQuery query;
  for (const FileRule& rule : globs) {
    const PathPattern& glob = rule.pattern;
    const size_t reach = glob.reach().value_or(kAllLevels);
    if (reach <= depth || type_unless_silent(glob.base()) != FileType::folder) continue;
    add(glob.base(), reach);
    query.add_name(glob.last_component());
  }
  // ripgrep would wait for a silent mount for ever.
  const auto answers = [](const auto& root) { return silent_mounts_under(root.first).empty(); };
  const bool may_use_ripgrep = !pending.empty() && !query.is_full() && Ripgrep::is_installed() &&
                               std::ranges::all_of(pending, answers);

  for (size_t effort = 0; !pending.empty(); effort += kEffortOfFolder) {
    const auto folder = pending.extract(pending.begin());
    const size_t levels = folder.mapped();
    if (effort > kEffortOfSmallTree && may_use_ripgrep && !ripgrep_ && levels == kAllLevels) {
      query.add_root(folder.key());
      if (query.is_full()) ripgrep_.emplace(query);
      continue;
    }
    walk(folder.key(), 1, [&](const std::string& path, FileType type) {
      ++effort;
      if (type != FileType::symlink && globs.can_end_at(name_of(path))) found_.emplace_back(path, type);
      if (type == FileType::folder) add(path, levels == kAllLevels ? levels : levels - 1);
    });
  }
  if (!ripgrep_ && !query.roots().empty()) ripgrep_.emplace(query);
}

DeepSearch::Found DeepSearch::finish() && {
  for (std::string& path : ripgrep_ ? ripgrep_->finish() : std::vector<std::string>())
    found_.emplace_back(std::move(path), FileType::other);
  return std::move(found_);
}

}  // namespace cordon
