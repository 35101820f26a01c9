#include <gtest/gtest.h>

#include "../fuzz/resolver_rig.hpp"

namespace cordon {
namespace {

class PathResolver : public testing::Test, protected ResolverRig {};

TEST_F(PathResolver, GivesTheRealPathAndEachNameOnTheWay) {
  add_symlink("first", "second/d");
  add_symlink("second", root + "/d");
  const Location location = locate("first/new");
  EXPECT_EQ(location.path, root + "/d/d/new");
  EXPECT_EQ(location.type(), FileType::missing);
  EXPECT_EQ(location.error, 0);
  EXPECT_EQ(location.aliases, (std::vector{root + "/first/new", root + "/second/d/new"}));
}

TEST_F(PathResolver, FollowsALastSymlinkOnlyWhenAsked) {
  add_symlink("s", "d");
  EXPECT_EQ(locate("s", Follow::yes).type(), FileType::folder);
  EXPECT_EQ(locate("s", Follow::no).type(), FileType::symlink);
  EXPECT_EQ(locate("s/", Follow::no).type(), FileType::folder);
  EXPECT_EQ(locate("s/", Follow::never).type(), FileType::symlink);
}

TEST_F(PathResolver, TakesDotDotFromWhereASymlinkLeads) {
  add_symlink("s", "d/d");
  EXPECT_EQ(locate("s/../f").path, root + "/d/f");
}

TEST_F(PathResolver, SaysWhyTheFolderWasNotReached) {
  add_symlink("loop", "loop");
  EXPECT_EQ(locate("loop").error, ELOOP);
  EXPECT_EQ(locate("f/x").error, ENOTDIR);
  EXPECT_EQ(locate("none/x").error, ENOENT);
  EXPECT_EQ(locate("none/x").path, root + "/none/x");
}

TEST_F(PathResolver, StaysUnderAGivenRoot) {
  add_symlink("s", "/d/../../f");
  EXPECT_EQ(locate("../../s", Follow::yes, true).path, root + "/f");
}

TEST_F(PathResolver, FollowsTheCallersMagicLinksButNotInits) {
  const Fd file(openat(folder.get(), "d/f", O_RDONLY | O_CLOEXEC));
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  EXPECT_EQ(locate(path).path, root + "/d/f");
  unlinkat(folder.get(), "d/f", 0);
  EXPECT_EQ(locate(path).aliases, std::vector{root + "/d/f"});
  EXPECT_EQ(locate("/proc/1/root").error, EACCES);
}

TEST_F(PathResolver, HasAFastPathOnlyWithoutSymlinksAndDotDot) {
  add_symlink("s", "d");
  EXPECT_EQ(locate_simple("./d//f")->path, root + "/d/f");
  EXPECT_FALSE(locate_simple("d/none")->target);
  for (const char* path : {"s", "s/f", "d/../f"}) EXPECT_FALSE(locate_simple(path)) << path;
}

}  // namespace
}  // namespace cordon
