#include <gtest/gtest.h>

#include "base/json/writer.hpp"
#include "cordon/error.hpp"

namespace cordon {
namespace {

TEST(JsonWriter, WritesEachTypeAndLeavesOutWhatIsAbsent) {
  const json::Value value =
      json::object({{"absent", {}},
                    {"text", "true"},
                    {"flag", true},
                    {"number", -3},
                    {"none", std::optional<int>()},
                    {"empty", json::unless_empty("")},
                    {"texts", std::vector<std::string>{"a", ""}},
                    {"raw", json::array({{}, json::Value::raw("1.50"), json::object({})})}});
  EXPECT_EQ(value.text(), R"({"text":"true","flag":true,"number":-3,"texts":["a",""],"raw":[1.50,{}]})");
}

TEST(JsonWriter, QuotesAsStoredPinsExpect) {
  EXPECT_EQ(json::quote("a\"\\/\n\x01\x7f é"), "\"a\\\"\\\\/\\n\\u0001\x7f é\"");
  EXPECT_EQ(json::quote("a\xff"), "\"a\xef\xbf\xbd\"");
  EXPECT_EQ(json::require_utf8("é\n"), "é\n");
  EXPECT_THROW(json::require_utf8("a\xff"), Error);
}

TEST(JsonWriter, Indents) {
  const auto value = json::Value::raw(R"({"a": [ ], "b":[1,{"c\"{,:":"]"},{}],"d":true})");
  EXPECT_EQ(value.indented(), R"({
  "a": [],
  "b": [
    1,
    {
      "c\"{,:": "]"
    },
    {}
  ],
  "d": true
})");
}

TEST(JsonWriter, JoinsObjects) {
  EXPECT_EQ(json::joined({json::object({}), json::object({{"a", 1}}), {}, json::object({{"b", 2}})}).text(),
            R"({"a":1,"b":2})");
  EXPECT_EQ(json::joined({}).text(), "{}");
}

}  // namespace
}  // namespace cordon
