#include <fnmatch.h>

#include <algorithm>
#include <vector>

#include "base/printable.hpp"
#include "base/text.hpp"
#include "cordon/inspection.hpp"
#include "sandbox/policy/request_rules.hpp"

namespace cordon {
namespace {

/// One character, "?" or a set in brackets, from the start of `glob`.
std::string_view single_matcher(std::string_view glob) {
  const size_t close = glob.starts_with('[') ? glob.find(']', 2) : npos;
  return glob.substr(0, close == npos ? 1 : close + 1);
}

bool matches_one(std::string_view matcher, char c) {
  if (matcher == "?") return c != '/';
  if (matcher.size() == 1) return equals_ignoring_case(matcher, {&c, 1});
  return c != '/' && fnmatch(std::string(matcher).c_str(), std::string(1, c).c_str(), FNM_CASEFOLD) == 0;
}

/// For each length, whether `glob` matches that much of `path`. The command chooses the path, so the time
/// must stay linear in it.
std::vector<bool> matched_lengths(std::string_view glob, std::string_view path, bool star_crosses_slash) {
  std::vector<bool> reached(path.size() + 1);
  reached[0] = true;
  while (!glob.empty()) {
    const size_t stars = std::min(glob.find_first_not_of('*'), glob.size());
    const bool is_segments = stars >= 2 && glob.substr(stars).starts_with('/');
    if (stars == 0) {
      const std::string_view matcher = single_matcher(glob);
      for (size_t i = path.size(); i > 0; --i)
        reached[i] = reached[i - 1] && matches_one(matcher, path[i - 1]);
      reached[0] = false;
      glob.remove_prefix(matcher.size());
      continue;
    }
    bool is_inside = false;
    for (size_t i = 0; i < path.size(); ++i) {
      is_inside = (is_inside || reached[i]) && (path[i] != '/' || stars >= 2 || star_crosses_slash);
      if (is_inside && (!is_segments || path[i] == '/')) reached[i + 1] = true;
    }
    glob.remove_prefix(stars + (is_segments ? 1 : 0));
  }
  return reached;
}

}  // namespace

RequestPattern RequestPattern::parse(std::string_view text, Use use) {
  if (contains(text, "://")) throw Error("leave out the scheme, as in \"example.com/path\"");
  RequestPattern pattern;
  pattern.text_ = text;
  pattern.use_ = use;
  const std::string_view authority = text.substr(0, text.find('/'));
  const std::string_view name = authority.substr(0, authority.find(':'));
  if (use == Use::restricts && contains(name, "*")) {
    pattern.host_glob_ = to_lower(name.substr(0, name.find_last_not_of('.') + 1));
    if (pattern.host_glob_.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.*") != npos)
      throw Error("a host with \"*\" in it must be written in ASCII");
    pattern.host_ = HostPattern::parse("*" + std::string(authority.substr(name.size())));
  } else {
    pattern.host_ = HostPattern::parse(authority);
  }
  if (text.find('=', text.find('?')) != npos)
    throw Error("a rule does not see the query, and \"?\" stands for one character");
  pattern.path_ = decoded_path(text.substr(authority.size()));
  if (!is_plain_text(pattern.path_) || contains(text, "#")) throw Error("no request can have this path");
  return pattern;
}

bool RequestPattern::matches_host(const Destination& to) const {
  return host_.matches(to) &&
         (host_glob_.empty() || fnmatch(host_glob_.c_str(), to.host.text().c_str(), 0) == 0);
}

bool RequestPattern::matches_path(std::string_view path) const {
  std::string_view glob = path_;
  if (glob.ends_with("/**")) glob.remove_suffix(2);
  if (glob.ends_with('/')) glob.remove_suffix(1);
  const bool is_exact = glob.size() == path_.size() && glob.find_first_of("*?[") != npos;
  // Many hosts route "/a.json" and "/a;b" as "/a".
  const std::string_view continuations = use_ == Use::restricts ? "/.;" : is_exact ? "" : "/";
  const std::vector<bool> reached = matched_lengths(glob, path, use_ == Use::restricts);
  for (size_t i = 0; i < path.size(); ++i) {
    if (reached[i] && continuations.find(path[i]) != npos) return true;
  }
  return reached.back() || path_.empty();
}

}  // namespace cordon
