#include "sandbox/policy/rule_list.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

namespace cordon {
namespace {

TEST(RuleList, ItsIndexMissesNoRule) {
  constexpr std::array kNames{"a", "B", "b", "c.d", "[a]", "**", "*", "?"};
  std::mt19937 random(12);
  const auto path_from = [&](size_t choices, size_t most) {
    std::string path;
    for (size_t left = random() % (most + 1); left > 0; --left)
      path.append("/").append(kNames.at(random() % choices));
    return path;
  };
  RuleList rules;
  for (int count = 0; count < 200; ++count) {
    const auto letter_case = count % 2 == 0 ? PathPattern::Case::exact : PathPattern::Case::ignored;
    rules.push_back({PathPattern(path_from(5, 2), path_from(kNames.size(), 3), letter_case), {}});
  }
  int matches = 0;
  for (int count = 0; count < 300; ++count) {
    const std::string path = path_from(5, 5);
    const auto candidates = rules.candidates_for(components_of(path));
    for (const FileRule& rule : rules) {
      if (!rule.pattern.match(components_of(path))) continue;
      ++matches;
      ASSERT_EQ(std::ranges::count(candidates, &rule), 1)
          << rule.pattern.base() << " " << rule.pattern.glob() << " " << path;
      if (rule.pattern.can_end_at(name_of(path))) {
        ASSERT_TRUE(RuleList{rule}.can_end_at(name_of(path)));
      }
    }
  }
  EXPECT_GT(matches, 1000);
}

TEST(RuleList, APathMeetsFewOfManyRules) {
  RuleList rules;
  for (int count = 0; count < 3000; ++count) {
    const std::string name = std::to_string(count);
    for (const PathPattern& pattern :
         {PathPattern("/p/" + name + "/x"), PathPattern("/p", "**/" + name), PathPattern("/" + name, "*")})
      rules.push_back({pattern, {}});
  }
  EXPECT_EQ(rules.candidates_for(components_of("/p/7/x/y")).size(), 2);
}

}  // namespace
}  // namespace cordon
