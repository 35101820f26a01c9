#include "sandbox/linux/kernel/landlock.hpp"

#include <linux/landlock.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/files.hpp"
#include "sandbox/linux/kernel/abi.hpp"

namespace cordon {
namespace {

struct RulesetAttributes {
  std::uint64_t handled_files = 0;
  std::uint64_t handled_network = 0;
  std::uint64_t scoped = 0;
};

Fd make_ruleset(const RulesetAttributes& attributes) {
  const size_t size = attributes.scoped != 0 ? sizeof attributes : offsetof(RulesetAttributes, scoped);
  return Fd(syscall(SYS_landlock_create_ruleset, &attributes, size, 0));
}

constexpr std::uint64_t kFolderRights = LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
                                        LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR |
                                        LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
                                        LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
                                        LANDLOCK_ACCESS_FS_MAKE_SYM | abi::kLandlockRefer;

void allow(const Fd& ruleset, int file, std::uint64_t rights) {
  struct stat status {};
  if (fstat(file, &status) != 0) return;
  landlock_path_beneath_attr rule{S_ISDIR(status.st_mode) ? rights : rights & ~kFolderRights, file};
  // Pipes and sockets answer EBADFD: Landlock does not restrict them.
  if (syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0 &&
      errno != EBADFD) {
    check(-1, "add a Landlock rule");
  }
}

/// `path` is real, so a symlink in it has been put there since the survey (TOCTOU).
void allow(const Fd& ruleset, const std::string& path, std::uint64_t rights) {
  const Fd file = open_resolving(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);
  allow(ruleset, file.get(), rights);
}

}  // namespace

int landlock_abi() {
  return static_cast<int>(
      std::max(0L, syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION)));
}

bool landlock_scopes_signals() {
  return static_cast<bool>(make_ruleset({.scoped = abi::kLandlockScopeSignal}));
}

std::vector<std::string> own_devices_and_proc() {
  std::vector<std::string> paths{"/proc"};
  // Not /dev as a whole: a Landlock rule covers the mounts below it, and a host folder may be bound under
  // /dev/shm.
  walk("/dev", 1, [&](const std::string& path, FileType type) {
    if (type != FileType::symlink && path != "/dev/shm" && path != "/dev/tmp") paths.push_back(path);
  });
  return paths;
}

void enter_landlock_domain(int abi, const LandlockDomain& domain) {
  constexpr std::uint64_t kRunRights = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE;
  const std::uint64_t file_rights = LANDLOCK_ACCESS_FS_WRITE_FILE | (abi >= 3 ? abi::kLandlockTruncate : 0);
  const bool blocks_sockets = domain.blocks_outside_sockets && abi >= kLandlockAbiForSockets;
  const Fd ruleset = make_ruleset(
      {.handled_files = file_rights | kFolderRights | (blocks_sockets ? abi::kLandlockResolveUnix : 0) |
                        (domain.runnable ? kRunRights | LANDLOCK_ACCESS_FS_READ_DIR : 0),
       .handled_network = domain.runnable && abi >= 4 ? abi::kLandlockBindAndConnectTcp : 0,
       .scoped = landlock_scopes_signals() ? abi::kLandlockScopeSignal : 0});
  check(ruleset.get(), "make a Landlock ruleset");

  for (const std::string& path : domain.openable) allow(ruleset, path, file_rights);
  for (int stream = 0; stream <= 2; ++stream) {
    if ((fcntl(stream, F_GETFL) & O_ACCMODE) != O_RDONLY) allow(ruleset, stream, file_rights);
  }
  for (const std::string& path : domain.writable) allow(ruleset, path, file_rights | kFolderRights);
  allow(ruleset, domain.removable, LANDLOCK_ACCESS_FS_REMOVE_DIR);
  for (const std::string& path : domain.runnable.value_or(std::vector<std::string>()))
    allow(ruleset, path, kRunRights);
  check(syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "enter the Landlock domain");
}

Fd ruleset_for_binding_in(const Fd& folder) {
  Fd ruleset = make_ruleset({.handled_files = LANDLOCK_ACCESS_FS_MAKE_SOCK});
  check(ruleset.get(), "make a Landlock ruleset");
  allow(ruleset, folder.get(), LANDLOCK_ACCESS_FS_MAKE_SOCK);
  return ruleset;
}

}  // namespace cordon
