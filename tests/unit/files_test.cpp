#include <gtest/gtest.h>

#include <random>

#include "../fuzz/resolver_rig.hpp"
#include "base/remove_tree.hpp"

namespace cordon {
namespace {

class Files : public testing::Test, protected ResolverRig {};

TEST(Paths, AreNormalizedAsTheStandardLibraryDoes) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 2000; ++round) {
    std::string path;
    for (unsigned names = random() % 7; names > 0; --names)
      path.append("/").append(std::array{"a", "bc", ".", "..", "", "..."}.at(random() % 6));
    std::string expected = std::filesystem::path("/a/../" + path).lexically_normal();
    if (expected != "/" && expected.ends_with('/')) expected.pop_back();
    ASSERT_EQ(normal_path(path), expected) << path;
    const Components names = components_of(expected);
    ASSERT_EQ(path_of(names, names.size()), expected);
  }
}

TEST_F(Files, AreRememberedOnlyWithinTheScope) {
  const std::string path = root + "/new";
  for (const auto scope : {KnownTypes::Of::folders, KnownTypes::Of::everything}) {
    {
      const KnownTypes known(scope);
      EXPECT_EQ(type_at(path), FileType::missing);
      std::filesystem::create_directory(path);
      EXPECT_EQ(type_at(path), scope == KnownTypes::Of::folders ? FileType::folder : FileType::missing);
    }
    EXPECT_EQ(type_at(path), FileType::folder);
    std::filesystem::remove(path);
  }
}

TEST_F(Files, AreRemovedWhateverTheirModesAndNotThroughSymlinks) {
  std::filesystem::create_directories(root + "/tree/closed/inner");
  add_symlink("tree/closed/outside", root + "/d");
  std::filesystem::permissions(root + "/tree/closed", std::filesystem::perms::none);
  remove_tree(root + "/tree");
  EXPECT_EQ(type_at(root + "/tree"), FileType::missing);
  EXPECT_EQ(type_at(root + "/d/f"), FileType::other);
}

}  // namespace
}  // namespace cordon
