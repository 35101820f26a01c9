// The pure parts of secrets and request rules. The fuzz targets "conversation" and "swap" cover the streams.

#include <gtest/gtest.h>

#include <random>

#include "base/text.hpp"
#include "sandbox/inspector/byte_range.hpp"
#include "sandbox/inspector/scrubber.hpp"
#include "sandbox/policy/request_rules.hpp"
#include "sandbox/wire/http.hpp"

namespace cordon {
namespace {

TEST(Placeholder, KeepsThePrefixTheLengthAndTheAlphabet) {
  const std::vector<std::array<std::string, 3>> cases{
      {"github_pat_11ABCDEFG0abcdefghijkl_mnopqrstuvwxyzABCDEF", "github_pat_",
       "_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"},
      {"sk-ant-api03-abcdefgh12345678abcdefgh", "sk-ant-api03-", "0123456789abcdefghijklmnopqrstuvwxyz"},
      {"deadbeef-e29b-41d4-a716-446655440000", "", "-0123456789abcdef"},
      {"correct-horse-battery-staple-words", "", "-abcdefghijklmnopqrstuvwxyz"},
      {"p@ss/W0rd+with=signs", "", "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"},
  };
  for (const auto& [value, prefix, alphabet] : cases) {
    // What all of many placeholders have in common is what one gives away.
    std::string common = make_placeholder(value);
    for (int round = 0; round < 30; ++round) {
      const std::string placeholder = make_placeholder(value);
      ASSERT_EQ(placeholder.size(), value.size());
      EXPECT_EQ(placeholder.find_first_not_of(alphabet, prefix.size()), npos) << placeholder;
      for (size_t i = 0; i < common.size(); ++i) common[i] = common[i] == placeholder[i] ? common[i] : '?';
    }
    EXPECT_TRUE(common.starts_with(prefix)) << common;
    EXPECT_EQ(common.find_first_not_of("?-_", prefix.size()), npos) << common;
  }
  EXPECT_EQ(make_placeholder("1").size(), 16U);
}

TEST(SecretPlaces, AreTheFieldsNamedAsCredentials) {
  const std::vector<std::string> usual = Secret().places;
  for (const std::string_view name :
       split("Authorization X-API-Key apikey PRIVATE-TOKEN X-Auth-Token CONTEXT7_API_KEY client_secret", " "))
    EXPECT_TRUE(may_swap_in(usual, RequestPart::header, name) && may_swap_in(usual, RequestPart::query, name))
        << name;
  for (const std::string_view name : split("User-Agent Cookie Referer author keywords text x-amz-meta-key "
                                           "Idempotency-Key text%00key text[key",
                                           " "))
    EXPECT_FALSE(may_swap_in(usual, RequestPart::header, name) ||
                 may_swap_in(usual, RequestPart::query, name))
        << name;
}

TEST(Scrubber, HoldsBackTheSameForARightGuessAsForAWrongOne) {
  const std::vector<inspector::MaskedSecret> secrets{
      {"T", "ghp_0123456789abcdefghij", "ghp_placeholderplacehold", {}}};
  const inspector::Scrubber scrubber(secrets);
  for (const char* guess : {"a ghp_0123", "a ghp_9999", "a zzzzzzzz"})
    EXPECT_EQ(scrubber.undecided_tail(guess), 8U);
  EXPECT_EQ(scrubber.undecided_tail("data: ghp_0123\n\n"), 0U);
  const std::vector<inspector::MaskedSecret> passwords{{"T", "Sup3r!secret:pw", "placeholderplac", {}}};
  EXPECT_EQ(inspector::Scrubber(passwords).undecided_tail(R"({"a":1})"), 0U);
}

TEST(ByteRange, GivesTheBytesThatWereAskedFor) {
  std::mt19937 random(16);
  for (int round = 0; round < 2000; ++round) {
    std::string whole(1 + random() % 60, ' ');
    for (char& c : whole) c = static_cast<char>(random());
    // As a host reads it. The start is past the end if nothing can be sent.
    const auto bounds = [&](const std::string& field) {
      const size_t dash = field.find('-');
      const auto first = parse_unsigned(field.substr(6, dash - 6));
      const auto last = parse_unsigned(field.substr(dash + 1));
      if (!first)
        return std::pair<size_t, size_t>(whole.size() - std::min<size_t>(*last, whole.size()), whole.size());
      return std::pair<size_t, size_t>(*first,
                                       std::min<size_t>(last.value_or(whole.size()) + 1, whole.size()));
    };
    const size_t first = random() % 70;
    const std::string field =
        "bytes=" + std::array{std::to_string(first) + "-" + std::to_string(first + random() % 30),
                              std::to_string(first) + "-", "-" + std::to_string(first)}[random() % 3];
    const inspector::ByteRange range = *inspector::ByteRange::parse(field, 10);
    const auto [sent_begin, sent_end] = bounds(range.widened());
    const auto [begin, end] = bounds(field);
    if (sent_begin >= sent_end) continue;
    const std::string content_range =
        "bytes " + std::to_string(sent_begin) + "-" + std::to_string(sent_end - 1) + "/*";
    if (begin >= end) {
      EXPECT_THROW(range.window_in(content_range), http::Failure) << field;
      continue;
    }
    EXPECT_EQ(range.window_in(content_range).cut(whole.substr(sent_begin, sent_end - sent_begin)),
              whole.substr(begin, end - begin))
        << field;
  }
  for (const char* field : {"bytes=0-1,3-4", "bytes=-", "bytes=5-4", "items=0-1"})
    EXPECT_FALSE(inspector::ByteRange::parse(field, 10));
}

TEST(RequestPattern, GrantsNarrowlyAndRestrictsWidely) {
  struct Case {
    const char* pattern;
    const char* path;
    bool grants;
    bool restricts;
  };
  const std::vector<Case> cases{
      {"/a", "/a", true, true},
      {"/a", "/A/b", true, true},
      {"/a", "/ab", false, false},
      {"/a", "/a.json", false, true},
      {"/a", "/a;v=1", false, true},
      {"/a/", "/a", true, true},
      {"/a/*", "/a/b", true, true},
      {"/a/*", "/a/b/c", false, true},
      {"/a/*/c", "/a/b/b/c", false, true},
      {"/a/*/**", "/a/b/c", true, true},
      {"/**/c", "/c", true, true},
      {"/**/c", "/a/b/c", true, true},
      {"/**/c", "/abc", false, false},
      {"/v[0-9]/?", "/v1/a", true, true},
      {"/v[!0-9]", "/v1", false, false},
      {"/a%20b", "/a b", true, true},
      {"/", "/any", true, true},
      {"", "*", true, true},
  };
  for (const auto& [pattern, path, grants, restricts] : cases) {
    using Use = RequestPattern::Use;
    const std::string text = std::string("a.test") + pattern;
    EXPECT_EQ(RequestPattern::parse(text, Use::grants).matches_path(path), grants) << pattern << " " << path;
    EXPECT_EQ(RequestPattern::parse(text, Use::restricts).matches_path(path), restricts)
        << pattern << " " << path;
  }
}

}  // namespace
}  // namespace cordon
