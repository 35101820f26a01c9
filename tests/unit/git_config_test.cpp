#include "sandbox/policy/git_config.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <random>

#include "base/files.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

/// What git itself reads, or `nullopt` if it refuses the text.
std::optional<std::vector<GitSetting>> read_with_git(const std::string& text) {
  const std::string file = testing::TempDir() + "cordon-git-config-" + std::to_string(getpid());
  std::ofstream(file) << text;
  FILE* git = popen(("git config --null --list --file " + file + " 2> /dev/null").c_str(), "r");
  const std::string output = read_all(fileno(git)).value();
  const int status = pclose(git);
  std::remove(file.c_str());
  if (status != 0) return std::nullopt;
  std::vector<GitSetting> settings;
  for (const std::string_view entry : split(output, std::string_view("\0", 1))) {
    if (const size_t end = entry.find('\n'); end != npos)
      settings.push_back(
          {.key = std::string(entry.substr(0, end)), .value = std::string(entry.substr(end + 1))});
  }
  return settings;
}

TEST(GitConfig, IsReadAsGitReadsIt) {
  constexpr auto kStarts =
      std::to_array<std::string_view>({"[Core]", "[a \"B \\\" ]\"]", "[a.B] ", "\n", "\r\n", "# [x]\n",
                                       "\nflag\n", "\n  Key = ", "\nk-2=", "\nk\t= "});
  constexpr auto kPieces =
      std::to_array<std::string_view>({"a/b", " ", "x", "\" q;# \"", "\"\"", "\\\n", "\\\r\n", "\\n", "\\\\",
                                       "\\\"", " ; c \\", "#", "=", "[y]"});
  std::mt19937 random(12);
  int accepted = 0;
  for (int round = 0; round < 300; ++round) {
    std::string text = round % 7 == 0 ? "\xef\xbb\xbf[s]" : "[s]";
    for (int line = 0; line < 6; ++line) {
      const std::string_view start = kStarts.at(random() % kStarts.size());
      text += start;
      if (!contains(start, "=")) continue;
      for (auto count = random() % 5; count > 0; --count) text += kPieces.at(random() % kPieces.size());
      text += '\n';
    }
    const auto expected = read_with_git(text);
    if (!expected) continue;
    ++accepted;
    ASSERT_TRUE(parse_git_config(text) == *expected) << text;
  }
  EXPECT_GT(accepted, 200);
}

std::string paths_of(const std::string& key, const std::string& value) {
  std::vector<std::string> paths;
  for (const GitPath& named : paths_named_by({.key = key, .value = value}))
    paths.push_back(named.path + (named.role == GitPath::Role::argument ? "*"
                                  : named.role == GitPath::Role::script ? "?"
                                                                        : ""));
  return join(paths, ",");
}

TEST(GitConfig, NamesProgramsAndNotData) {
  EXPECT_EQ(paths_of("alias.x", "!jq -r .version package.json"), ".version*,package.json*");
  EXPECT_EQ(paths_of("alias.x", "!sh -e s/a.sh b; uv run c"), "s/a.sh,b?,run?,c?");
  EXPECT_EQ(paths_of("alias.x", "!sh -c './a $1' -; \"$(git rev-parse --show-toplevel)/b\"; . ./c"),
            "./a,$1*,./b,./c");
  EXPECT_EQ(paths_of("gpg.program", "my tools/gpg"), "tools/gpg*,my tools/gpg*");
  EXPECT_EQ(paths_of("pager.log", "A=1 ./a | ${HOME}/b"), "./a,~/b,A=1 ./a | ${HOME}/b*");
  EXPECT_EQ(paths_of("difftool.x.path", "bin/x"), "bin/x");
  EXPECT_EQ(paths_of("submodule.x.update", "!./up"), "./up");
  EXPECT_EQ(paths_of("core.hookspath", ".husky/_"), ".husky/");
  for (const char* key :
       {"submodule.x.path", "alias.x", "core.excludesfile", "remote.origin.url", "branch.x.merge"})
    EXPECT_EQ(paths_of(key, "a/b"), "") << key;
}

}  // namespace
}  // namespace cordon
