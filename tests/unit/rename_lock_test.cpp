#include "sandbox/linux/broker/rename_lock.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

namespace cordon {
namespace {

PathLocks::Set locks_for(const PathLocks& locks, std::string_view path) {
  PathLocks::Set set;
  locks.add_path(set, path);
  return set;
}

void expect_only_related_paths_conflict(PathLocks& first, PathLocks& second) {
  const PathLocks::Set held = locks_for(first, "/p/a/b");
  const PathLocks::Set sibling = locks_for(first, "/p/a/other");
  ASSERT_TRUE(first.try_acquire(held));
  ASSERT_TRUE(first.try_acquire(sibling));
  first.release(sibling);  // It must leave the folders that both share locked.
  for (const auto& [path, is_free] : std::map<std::string, bool>{{"/p", false},
                                                                 {"/p/a", false},
                                                                 {"/p/a/b", false},
                                                                 {"/p/A/B", false},
                                                                 {"/p/a/b/c/d", false},
                                                                 {"/p/a/bb", true},
                                                                 {"/p/a/other", true},
                                                                 {"/q/a/b", true}}) {
    const PathLocks::Set wanted = locks_for(second, path);
    ASSERT_EQ(second.try_acquire(wanted), is_free) << path;
    if (is_free) second.release(wanted);
  }
  first.release(held);
  // The failed attempts have left nothing behind.
  EXPECT_TRUE(first.try_acquire(locks_for(first, "/p")));
}

TEST(SipHash, GivesThePublishedValues) {
  const SipKey key{0x0706050403020100, 0x0f0e0d0c0b0a0908};
  const std::string_view counting("\0\1\2\3\4\5\6\7\10\11\12\13\14\15\16", 15);
  EXPECT_EQ(siphash(key, ""), 0x726fdb47dd0e0e31);
  EXPECT_EQ(siphash(key, counting.substr(0, 8)), 0x93f5f5799a932462);
  EXPECT_EQ(siphash(key, counting), 0xa129ca6149be45e5);
}

TEST(PathLocks, HoldBetweenTheThreadsOfOneSandbox) {
  PathLocks locks{Fd()};
  expect_only_related_paths_conflict(locks, locks);
}

TEST(PathLocks, HoldBetweenSandboxes) {
  const Fd file(memfd_create("locks", MFD_CLOEXEC));
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  PathLocks first{Fd(open(path.c_str(), O_RDWR | O_APPEND | O_CLOEXEC))};
  PathLocks second{Fd(open(path.c_str(), O_RDWR | O_APPEND | O_CLOEXEC))};
  expect_only_related_paths_conflict(first, second);
  EXPECT_NE(locks_for(first, "/p"), locks_for(PathLocks(Fd()), "/p")) << "the file's key is used";
}

}  // namespace
}  // namespace cordon
