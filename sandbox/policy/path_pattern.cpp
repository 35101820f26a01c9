#include "sandbox/policy/path_pattern.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <clocale>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

constexpr std::string_view kAnyDepth = "**";
constexpr size_t kMaxGlobComponents = 60;

/// fnmatch reads characters by the thread's locale; `?` should take one letter, not one of its bytes.
bool matches_as_utf8(const char* pattern, const char* name, int flags) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (utf8 == nullptr) return false;
  const locale_t previous = uselocale(utf8);
  const bool matches = fnmatch(pattern, name, flags) == 0;
  uselocale(previous);
  return matches;
}

}  // namespace

bool has_wildcard(std::string_view text) {
  return std::any_of(text.begin(), text.end(), [](char c) { return c == '*' || c == '?' || c == '['; });
}

void require_path_rule(std::string_view text) {
  if (text.empty()) throw Error("a path cannot be empty; \".\" is the working directory");
  if (contains(text, std::string_view("\0", 1))) throw Error("a path cannot hold a NUL byte");
  if (text.starts_with('~') && text != "~" && !text.starts_with("~/")) {
    throw Error("only \"~\" and \"~/\" stand for a home folder; write the full path");
  }
  if (text.starts_with("$HOME") || text.starts_with("${")) {
    throw Error("variables are not expanded in paths; write \"~\" for the home folder, or the full path");
  }
  constexpr size_t kMaxNames = 2048;  // The most that fit in PATH_MAX.
  const Components names = components_of(text);
  if (names.size() > kMaxNames) throw Error("over the limit of 2048 names in a path");
  bool in_glob = false;
  for (const std::string_view name : names) {
    if (in_glob && name == "..") throw Error("\"..\" cannot follow a wildcard");
    in_glob = in_glob || has_wildcard(name);
    const size_t inner = name.find(kAnyDepth, 1);
    if (inner != std::string_view::npos && name.find_first_not_of('*', inner) != std::string_view::npos) {
      throw Error("\"**\" inside a name is ambiguous; write \"*\" for one name or \"/**/\" for any depth");
    }
  }
}

PathPattern::PathPattern(std::string_view base, std::string_view glob, Case letter_case)
    : base_(normal_path(base)),
      base_depth_(base_ == "/" ? 0 : static_cast<size_t>(std::ranges::count(base_, '/'))),
      case_(letter_case) {
  for (std::string_view unread = glob; !unread.empty();) {
    std::string_view name = take_name(unread);
    if (name.empty() || name == ".") continue;
    if (name.starts_with(kAnyDepth)) {
      if (glob_.empty() || glob_.back() != kAnyDepth) glob_.emplace_back(kAnyDepth);
      const size_t rest = name.find_first_not_of('*');
      if (rest == std::string_view::npos) continue;
      name.remove_prefix(rest - 1);  // `**.pem` is `**/*.pem`
    }
    glob_.emplace_back(name);
  }
  if (!glob_.empty() && glob_.back() == kAnyDepth) glob_.pop_back();  // A match covers all below it anyway.
  if (glob_.size() > kMaxGlobComponents) throw Error("the glob " + std::string(glob) + " has too many parts");
  for (size_t part = 0; part < glob_.size(); ++part) {
    if (has_wildcard(glob_[part]))
      (glob_[part] == kAnyDepth ? any_depth_parts_ : wildcard_parts_) |= bit(part);
  }
}

bool PathPattern::component_matches(size_t part, std::string_view name) const {
  const std::string& pattern = glob_[part];
  // Most names fail on a plain first or last letter, and fnmatch is slow to start.
  const auto differs = [&](char wanted, char found) {
    const bool is_plain = wanted == '.' || (wanted >= 'a' && wanted <= 'z');
    const bool may_fold = case_ == Case::ignored && ((found | ' ') == wanted || (found & 0x80) != 0);
    return is_plain && wanted != found && !may_fold;
  };
  if (!name.empty() && (differs(pattern.front(), name.front()) || differs(pattern.back(), name.back())))
    return false;
  if (case_ == Case::exact ? pattern == name : equals_ignoring_case(pattern, name)) return true;
  if ((wildcard_parts_ & bit(part)) == 0) return false;
  const int flags = case_ == Case::exact ? 0 : FNM_CASEFOLD;
  const std::string terminated(name);
  const bool ascii = std::none_of(name.begin(), name.end(), [](char c) { return (c & 0x80) != 0; });
  return ascii ? fnmatch(pattern.c_str(), terminated.c_str(), flags) == 0
               : matches_as_utf8(pattern.c_str(), terminated.c_str(), flags) ||
                     fnmatch(pattern.c_str(), terminated.c_str(), flags) == 0;
}

// No two `**` are next to each other.
PathPattern::States PathPattern::with_empty_spans(States states) const {
  return states | (states & any_depth_parts_) << 1;
}

PathPattern::States PathPattern::advance(States states, std::string_view name) const {
  States next = states & any_depth_parts_;
  for (size_t part = 0; part < glob_.size(); ++part) {
    if ((states & ~any_depth_parts_ & bit(part)) != 0 && component_matches(part, name)) next |= bit(part + 1);
  }
  return with_empty_spans(next);
}

bool PathPattern::agrees_with_base(const Components& path) const {
  std::string_view base = base_;
  for (size_t i = 0; i < std::min(path.size(), base_depth_); ++i) {
    base.remove_prefix(1);
    if (!base.starts_with(path[i])) return false;
    base.remove_prefix(path[i].size());
    if (!base.empty() && base[0] != '/') return false;
  }
  return true;
}

std::optional<PathPattern::Match> PathPattern::match(const Components& path) const {
  if (path.size() < base_depth_) return std::nullopt;
  const auto below_base = path.begin() + static_cast<std::ptrdiff_t>(base_depth_);
  if (!reach() && std::none_of(below_base, path.end(), [&](auto name) { return can_end_at(name); }))
    return std::nullopt;
  if (!agrees_with_base(path)) return std::nullopt;
  std::optional<Match> found;
  States states = with_empty_spans(1);
  for (size_t depth = base_depth_;; ++depth) {
    if ((states & bit(glob_.size())) != 0) found = Match{found ? found->shallowest : depth, depth};
    if (depth == path.size() || states == 0) return found;
    states = advance(states, path[depth]);
  }
}

bool PathPattern::can_end_at(std::string_view name) const {
  return glob_.empty() ? last_component() == name : component_matches(glob_.size() - 1, name);
}

std::string PathPattern::glob_from(size_t first) const {
  return join({glob_.begin() + static_cast<std::ptrdiff_t>(first), glob_.end()}, "/");
}

std::vector<std::string> PathPattern::remainders_under(const Components& path) const {
  if (!agrees_with_base(path)) return {};
  if (path.size() <= base_depth_) {
    const Components base = components_of(base_);
    std::string rest;
    for (size_t i = path.size(); i < base_depth_; ++i) rest.append(base[i]).append("/");
    return {rest + glob_from(0)};
  }
  // Most globs have no part that the last name could be, which is quicker to see than their states.
  // A leading `**` matches wherever a symlink leads, so the symlink redirects nothing.
  States taking_name = any_depth_parts_ & ~bit(0);
  for (size_t part = 0; part < glob_.size(); ++part) {
    if ((any_depth_parts_ & bit(part)) == 0 && component_matches(part, path.back())) taking_name |= bit(part);
  }
  if (taking_name == 0) return {};
  States states = with_empty_spans(1);
  for (size_t depth = base_depth_; depth + 1 < path.size(); ++depth) states = advance(states, path[depth]);
  std::vector<std::string> remainders;
  for (size_t part = 0; part < glob_.size(); ++part) {
    if ((states & taking_name & bit(part)) != 0)
      remainders.push_back(glob_from((any_depth_parts_ & bit(part)) != 0 ? part : part + 1));
  }
  return remainders;
}

bool PathPattern::passes_through(const Components& path) const {
  return !remainders_under(path).empty();
}

bool PathPattern::may_match_under(const Components& folder) const {
  return passes_through(folder) || (!reach() && agrees_with_base(folder));
}

std::optional<size_t> PathPattern::reach() const {
  return any_depth_parts_ != 0 ? std::nullopt : std::optional(glob_.size());
}

std::string_view PathPattern::last_component() const {
  return glob_.empty() ? name_of(base_) : std::string_view(glob_.back());
}

}  // namespace cordon
