#include "profiles/grants.hpp"

#include <sys/file.h>

#include <thread>

#include <algorithm>

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "cordon/host.hpp"
#include "profiles/json_edit.hpp"
#include "profiles/layers.hpp"
#include "sandbox/policy/path_pattern.hpp"

namespace cordon {
namespace {

/// Any server that can read the folder can lock it for good, so in the end the write goes ahead without.
void lock_patiently(const Fd& folder) {
  constexpr int kTries = 500;
  for (int tried = 0; tried < kTries && flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       ++tried)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace

std::string literal_rule(std::string_view path) {
  std::string rule;
  while (!path.empty()) {
    // A backslash escapes only in a name that has a wildcard.
    const std::string_view name = path.substr(0, path.find('/', 1));
    for (const char c : name) {
      if (has_wildcard(name) && contains("*?[\\", {&c, 1})) rule += '\\';
      rule += c;
    }
    path.remove_prefix(name.size());
  }
  return rule;
}

bool has_grant(const Profile& profile, const Setting& grant, std::string_view home) {
  return std::ranges::any_of(profile.list(grant.key), [&](const std::string& entry) {
    if (entry == grant.value) return true;
    if (contains(entry, "${")) return false;
    if (grant.key == "network.allowedDomains") {
      const auto to = Destination::parse(grant.value, std::nullopt);
      const HostPattern pattern = HostPattern::parse(entry);
      // A wildcard does not open this machine.
      return to && pattern.matches(*to) &&
             !(pattern.is_wildcard() && (to->host.is_localhost() || to->host.address()));
    }
    if (!entry.starts_with('/') && !entry.starts_with('~')) return false;
    const std::string path = normal_path(expand_path(entry, "/", home));
    // A deeper rule may hide what lies in a reopened folder.
    return grant.key == "filesystem.allowRead" ? path == grant.value : is_within(grant.value, path);
  });
}

std::string with_grants(std::string bytes, const std::string& name, const Profile& grants) {
  Profile::parse(bytes, name);
  for (const Setting& grant : grants.settings)
    bytes = with_list_entry(JsonDocument(bytes, name), grant.key, grant.value);
  return bytes;
}

void save_grants(const std::string& path, const Profile& grants, bool may_create) {
  const std::string folder = parent_of(trace_path(path).real);
  if (may_create) make_private_folder(folder);
  // The file is replaced, so the lock is on its folder.
  const Fd lock(check(open(folder.c_str(), O_RDONLY | O_CLOEXEC), "open the folder of", path));
  lock_patiently(lock);
  const bool is_new = may_create && type_at(path) == FileType::missing;
  const std::string before = is_new ? "{\n}\n" : read_profile_file(path);
  const std::string after = with_grants(before, path, grants);
  if (after != before) write_file_atomically(path, after);
}

}  // namespace cordon
