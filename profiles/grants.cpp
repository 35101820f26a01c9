#include "profiles/grants.hpp"

#include <sys/file.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "cordon/host.hpp"
#include "profiles/json_edit.hpp"
#include "profiles/profile.hpp"
#include "sandbox/policy/path_pattern.hpp"

namespace cordon {
namespace {

/// Gives up after five seconds, because any server that can read the folder could hold the lock forever.
void lock_with_timeout(const Fd& folder) {
  constexpr int kTries = 500;
  for (int tried = 0; tried < kTries && flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       ++tried)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace

// clang-format off
constinit const std::array<GrantOption, 5> kGrantOptions{{
    {GrantKind::host, "--host", "HOST", false, kMember<&Settings::network, &Settings::Network::allowed_domains>},
    {GrantKind::read, "--read", "PATH", true, kMember<&Settings::filesystem, &Settings::Filesystem::allow_read>},
    {GrantKind::write, "--write", "PATH", true, kMember<&Settings::filesystem, &Settings::Filesystem::allow_write>},
    {GrantKind::socket, "--socket", "PATH", true, kMember<&Settings::network, &Settings::Network::allow_unix_sockets>},
    {GrantKind::variable, "--env", "VAR", false, kMember<&Settings::env, &Settings::Env::allow>},
}};
// clang-format on

const Key& GrantOption::key() const {
  const Settings any;
  return key_of(any, list(any));
}

void ProfileGrant::require_valid(std::string_view source) const {
  try {
    option().key().require_valid(value);
  } catch (const Error& error) {
    throw Error(std::string(source) + ": " + error.what());
  }
}

void ProfileGrant::add_to(Settings& settings, const Origin& origin) const {
  settings.add(option().list(settings), {.value = value, .origin = origin});
}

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

bool has_grant(const Settings& settings, const ProfileGrant& grant, std::string_view home) {
  return std::ranges::any_of(grant.option().list(settings).entries, [&](const Entry<std::string>& listed) {
    const std::string& entry = listed.value;
    if (entry == grant.value) return true;
    if (contains(entry, "${")) return false;
    if (grant.kind == GrantKind::host) {
      const auto to = Destination::parse(grant.value, std::nullopt);
      const HostPattern pattern = HostPattern::parse(entry);
      // A wildcard allows neither localhost nor an address.
      return to && pattern.matches(*to) &&
             !(pattern.is_wildcard() && (to->host.is_localhost() || to->host.address()));
    }
    if (!entry.starts_with('/') && !entry.starts_with('~')) return false;
    const std::string path = normal_path(expand_path(entry, "/", home));
    // A deeper rule may hide what lies in a reopened folder.
    return grant.kind == GrantKind::read ? path == grant.value : is_within(grant.value, path);
  });
}

std::string with_grants(std::string bytes, const std::string& path, const ProfileGrants& grants) {
  parse_profile(bytes, {Origin::Layer::file, path});
  for (const ProfileGrant& grant : grants)
    bytes = with_list_entry(JsonDocument(bytes, path), grant.option().key().name, grant.value);
  return bytes;
}

void save_grants(const std::string& path, const ProfileGrants& grants, bool may_create) {
  const std::string folder = parent_of(trace_path(path).real);
  if (may_create) make_private_folder(folder);
  // The file is replaced, so the lock is on its folder.
  const Fd lock(check(open(folder.c_str(), O_RDONLY | O_CLOEXEC), "open the folder of", path));
  lock_with_timeout(lock);
  const bool is_new = may_create && type_at(path) == FileType::missing;
  const std::string before = is_new ? kEmptyProfile : read_profile_file(path);
  const std::string after = with_grants(before, path, grants);
  if (after != before) write_file_atomically(path, after);
}

}  // namespace cordon
