#include "sandbox/plan/deep_search.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/remote_mounts.hpp"
#include "base/trace.hpp"

namespace cordon {
namespace {

/// Roots that reach as far, and of which none lies in another.
std::vector<SearchRoot> merged(const std::vector<SearchRoot>& roots) {
  PathSet paths;
  for (const SearchRoot& root : roots) paths.insert(root.path);
  std::vector<SearchRoot> result;
  for (const std::string& path : outermost(paths)) {
    SearchRoot outer{path, 0};
    for (const SearchRoot& inner : roots) {
      if (!outer.depth || !is_within(inner.path, path)) continue;
      const size_t offset = components_of(inner.path).size() - components_of(path).size();
      outer.depth = inner.depth ? std::optional(std::max(*outer.depth, offset + *inner.depth)) : std::nullopt;
    }
    result.push_back(outer);
  }
  return result;
}

RipgrepQuery query_below(const RuleList& globs, size_t depth) {
  RipgrepQuery query;
  for (const FileRule& rule : globs) {
    const PathPattern& glob = rule.pattern;
    const auto reach = glob.reach();
    if ((reach && *reach <= depth) || type_unless_silent(glob.base()) != FileType::folder) continue;
    // ripgrep lists no folders, so one that matches is found through the files in it.
    query.roots.push_back({glob.base(), reach ? std::optional(*reach + 1) : std::nullopt});
    query.names.emplace_back(glob.last_component());
  }
  query.roots = merged(query.roots);
  return query;
}

}  // namespace

DeepSearch::DeepSearch(const RuleList& globs, size_t depth) {
  // In units of the time that one name takes. On most machines ripgrep is faster from some 500 folders on.
  constexpr size_t kEffortOfFolder = 30;
  constexpr size_t kEffortOfSmallTree = 25'000;
  RipgrepQuery rest = query_below(globs, depth);
  // ripgrep would wait for a silent mount for ever.
  const auto answers = [](const SearchRoot& root) { return silent_mounts_under(root.path).empty(); };
  const bool may_use_ripgrep =
      !rest.roots.empty() && Ripgrep::is_installed() && std::ranges::all_of(rest.roots, answers);
  for (size_t effort = 0; !rest.roots.empty(); effort += kEffortOfFolder) {
    if (effort > kEffortOfSmallTree && may_use_ripgrep && Ripgrep::can_take(rest)) {
      ripgrep_.emplace(rest);
      return;
    }
    const SearchRoot folder = std::move(rest.roots.back());
    rest.roots.pop_back();
    walk(folder.path, 1, [&](const std::string& path, FileType type) {
      ++effort;
      if (type != FileType::symlink && globs.can_end_at(name_of(path))) found_.emplace_back(path, type);
      if (type == FileType::folder && folder.depth != 1U && path != "/proc" && path != "/sys")
        rest.roots.push_back({path, folder.depth ? std::optional(*folder.depth - 1) : std::nullopt});
    });
  }
}

DeepSearch::Found DeepSearch::finish() && {
  for (std::string& path : ripgrep_ ? ripgrep_->finish() : std::vector<std::string>())
    found_.emplace_back(std::move(path), FileType::other);
  return std::move(found_);
}

}  // namespace cordon
