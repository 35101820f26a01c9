// Reading messages: lines, JSON as text, and envelopes.

#include <gtest/gtest.h>

#include "base/json/writer.hpp"
#include "base/printable.hpp"
#include "json_rpc.hpp"
#include "mcp/canonical.hpp"
#include "mcp/envelope.hpp"
#include "mcp/framer.hpp"
#include "mcp/json_text.hpp"
#include "mcp/sniff.hpp"

namespace cordon::mcp {
namespace {

using namespace std::string_view_literals;
using Kind = Envelope::Kind;
using Texts = std::vector<std::string_view>;

TEST(JsonText, AcceptsTheGrammarOfRfc8259) {
  for (const auto text :
       Texts{"0", "-0.0e+00", "1E400", "123456789012345678901234567890", " [ ] ", "{\r\n\t}",
             R"("\"\\\/\b\f\n\r\t\u00Ff")", R"("\ud800")", "\"\x7f\xff\"", R"({"":[true,false,null],"":{}})"})
    EXPECT_EQ(scan_json(text, {}), JsonCheck::valid) << text;
  for (const auto text : Texts{"",
                               "01",
                               "-",
                               "+1",
                               "1.",
                               ".5",
                               "1e",
                               "0x1",
                               "NaN",
                               "tru",
                               "True",
                               "nullx",
                               "[1,]",
                               "[,1]",
                               "[1 2]",
                               "[1}",
                               "[",
                               "{}{}",
                               "'a'",
                               "\"a",
                               "\"\\",
                               "\"\t\"",
                               R"("\x")",
                               R"("\u12")",
                               "{a:1}",
                               "{1:1}",
                               "\f1",
                               "1//",
                               "{}\0"sv,
                               "\"\\\0\""sv,
                               R"({"a"})",
                               R"({"a":})",
                               R"({"a":1,})",
                               "\xef\xbb\xbf{}"})
    EXPECT_EQ(scan_json(text, {}), JsonCheck::invalid) << text;
}

TEST(JsonText, FindsASpecialByteAnywhereInALongString) {
  for (size_t at = 0; at < 200; ++at) {
    const auto with = [&](const char* piece) {
      return '"' + std::string(200, '\xc3').insert(at, piece) + '"';
    };
    for (const char* piece : {R"(\")", R"(\\)", R"(\\\")", R"(\n\u00e9\\u)"})
      EXPECT_EQ(scan_json(with(piece), {}), JsonCheck::valid) << at;
    for (const char* piece : {"\"", "\x1f", "\\x", R"(\\")", R"(\u00)", "\\\n"})
      EXPECT_EQ(scan_json(with(piece), {}), JsonCheck::invalid) << at;
  }
}

TEST(Envelope, KeepsTheMembersOfItsBodyHoweverMany) {
  std::string members = R"("a":{"b":[1]})";
  for (int count = 1; count < 12; ++count, members += R"(,"c":2)") {
    const std::string body = "{" + members + "}";
    for (const std::string& text :
         {message(R"("x":[0],"params":)" + body + R"(,"id":1,"method":"m","y":{"z":0})"),
          message(R"("result":)" + body + R"(,"params":{"p":0},"id":1)"),
          message(R"("params":{"p":0},"id":1,"result":)" + body)}) {
      std::string seen;
      read_envelope(text).body.visit([&](std::string_view key, std::string_view value) {
        seen.append(seen.empty() ? "" : ",").append(key).append(":").append(value);
      });
      EXPECT_EQ(seen, members) << text;
    }
  }
}

TEST(JsonText, StopsAtItsDepthLimit) {
  const auto nested = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_EQ(scan_json(nested(kMaxDepth), {}), JsonCheck::valid);
  EXPECT_EQ(scan_json(nested(kMaxDepth + 1), {}), JsonCheck::too_deep);
  EXPECT_EQ(scan_json(nested(1'000'000), {}), JsonCheck::too_deep);
}

TEST(JsonText, ReadsValuesAsJavaScriptDoes) {
  EXPECT_EQ(string_value(R"("a\n\\n\/\u00e9\u20ac\ud83d\ude00\u0000")"), "a\n\\n/é€😀\0"sv);
  EXPECT_EQ(string_value("1"), std::nullopt);
  EXPECT_EQ(member(R"({"a":1,"b":{"a":2},"\u0061" : [ 3 ] })", "a"), "[ 3 ]");
  EXPECT_EQ(member(R"({"b":{"a":2},"A":1})", "a"), "");
  EXPECT_EQ(elements(R"([ 1.0 ,"],",[2]])"), (Texts{"1.0", R"("],")", "[2]"}));
  EXPECT_EQ(json::quote("\"\n\xff"), "\"\\\"\\n\ufffd\"");
}

TEST(JsonText, EditsLeaveTheOtherBytes) {
  constexpr std::string_view kObject = R"({"z": 1.50, "a":9007199254740993,"s":"\ud800"})";
  EXPECT_EQ(with_member(kObject, "a", "[]"), R"({"z": 1.50, "a":[],"s":"\ud800"})");
  EXPECT_EQ(with_member(kObject, "n", "0"), R"({"z": 1.50, "a":9007199254740993,"s":"\ud800","n":0})");
  EXPECT_EQ(with_member("{ }\r", "n", "0"), "{ \"n\":0}\r");
  EXPECT_EQ(without_member(R"({"a":1,"b":1e0,"\u0061":2})", "a"), R"({"b":1e0})");
  EXPECT_EQ(with_element("[[]]", "1"), "[[],1]");
}

TEST(JsonText, EditsOfTheWrongTypeStillGiveJson) {
  EXPECT_EQ(with_member("[1]", "a", "1"), R"({"a":1})");
  EXPECT_EQ(without_member("[1]", "a"), "{}");
  EXPECT_EQ(with_element("null", "1"), "[1]");
}

TEST(Canonical, TakesKeyOrderAndSpacingForNoChange) {
  EXPECT_EQ(canonical(R"({ "b": [1.0, {"y":1,"x":"\u0041"}], "a": null })"),
            canonical(R"({"a":null,"b":[1,{"x":"A","y":1}]})"));
  // Pins store this text, and questions show it.
  EXPECT_EQ(canonical("[0.50, 7e-1, 1.0e1, -0, 1e-999, 1e30]"), "[0.5,0.7,10,0,1e-999,1e30]");
  const std::vector<std::array<std::string_view, 2>> changes{{"[1,2]", "[2,1]"},
                                                             {"1", R"("1")"},
                                                             {R"("a")", R"("a\u200b")"},
                                                             {R"("\ud800")", R"("\ud801")"},
                                                             {"9007199254740993", "9007199254740992"},
                                                             {R"({"a":1,"a":2})", R"({"a":2,"a":1})"}};
  for (const auto& [before, after] : changes) EXPECT_NE(canonical(before), canonical(after)) << before;
}

TEST(Envelope, TellsTheKindsOfMessage) {
  const std::vector<std::pair<std::string, Kind>> cases{
      {message(R"("id":0,"method":"m")"), Kind::request},
      {message(R"("method":"m","params":{"id":1,"id":2})"), Kind::notification},
      {message(R"("id":"","result":null)"), Kind::reply},
      {message(R"("id":null,"error":{})"), Kind::reply},
      {message(R"("id":1,"result":{},"error":null)"), Kind::reply},
      {" [1]", Kind::batch},
      {"Server listening", Kind::not_json},
      {R"({"level":"info","id":1,"method":"GET"})", Kind::other},
      {R"({"jsonrpc":"1.0","id":1,"method":"m"})", Kind::other},
      {message(R"("id":1)"), Kind::other},
      {message(R"("id":1,"method":2)"), Kind::other},
      {message(R"("id":[],"method":"m")"), Kind::other},
  };
  for (const auto& [text, kind] : cases) EXPECT_EQ(read_envelope(text).kind, kind) << text;
}

TEST(Envelope, IsAmbiguousWhereParsersWouldDisagree) {
  for (const auto members : Texts{R"("id":1,"id":2,"result":{})", R"("id":1,"\u0069d":2,"result":{})",
                                  R"("id":1,"ID":2,"result":{})", R"("method":"a","method":"b")",
                                  R"("method":"a","params":{},"param\u017f":{})",
                                  R"("id":1,"method":"a","result":{})", R"("id":1,"result":{},"error":{})"})
    EXPECT_EQ(read_envelope(message(members)).kind, Kind::ambiguous) << members;
}

TEST(Envelope, KeepsIdsApartByValue) {
  const std::string text = message(R"("id": 9007199254740993 ,"m\u0065thod":"a\/b")");
  EXPECT_EQ(read_envelope(text).id, "9007199254740993");
  EXPECT_EQ(read_envelope(text).method, "a/b");
  EXPECT_NE(id_key("0"), id_key(R"("0")"));
  EXPECT_NE(id_key("9007199254740993"), id_key("9007199254740992"));
  EXPECT_NE(id_key("1.5"), id_key("1"));
  EXPECT_EQ(id_key("1.0e1"), id_key("10"));
  EXPECT_EQ(id_key(R"("\u0061")"), id_key(R"("a")"));
}

std::vector<std::string> frames_of(std::string_view input, size_t limit, size_t piece) {
  std::vector<std::string> frames;
  Framer framer(limit, [&](const Frame& frame) {
    frames.push_back(frame.too_large ? "too large: " + std::string(read_envelope(frame.text).id)
                                     : std::string(frame.text));
  });
  for (size_t at = 0; at < input.size(); at += piece) framer.feed(input.substr(at, piece));
  framer.finish();
  return frames;
}

TEST(Framer, GivesLinesUpToTheLimitWhateverTheReads) {
  for (size_t piece = 1; piece < 30; ++piece) {
    EXPECT_EQ(frames_of("é€\r\n\n12345678\n123456789\nlast", 8, piece),
              (std::vector<std::string>{"é€\r\n", "\n", "12345678\n", "too large: ", "last\n"}));
  }
}

TEST(Framer, FindsTheIdAtTheEndOfATooLargeMessage) {
  const std::string text = std::string(100'000, 'x') + R"(\"}\\)";
  for (const std::string& result : {'"' + text + '"', R"({"id":1,"text":")" + text + R"("})",
                                    std::string(5000, '[') + std::string(5000, ']')}) {
    EXPECT_EQ(frames_of(message(R"("result":)" + result + R"(,"id":"last")") + "\nnext\n", 100, 4096),
              (std::vector<std::string>{R"(too large: "last")", "next\n"}));
  }
}

TEST(Sniff, TakesOnlyJsonRpcForMcp) {
  const std::string request = message(R"("id":1,"method":"initialize")");
  EXPECT_EQ(sniff(request + "\n", false), Sniffed::mcp);
  EXPECT_EQ(sniff("\n[" + request + "]\n", false), Sniffed::mcp);
  EXPECT_EQ(sniff(request.substr(0, 20), false), Sniffed::undecided);
  EXPECT_EQ(sniff("hello", false), Sniffed::other);
  EXPECT_EQ(sniff("{\"name\":\"package\"}\n", false), Sniffed::other);
  EXPECT_EQ(sniff("", true), Sniffed::other);
  EXPECT_EQ(sniff("\ufeff" + request + "\n", false), Sniffed::mcp);
  EXPECT_EQ(sniff("\xef\xbb", false), Sniffed::undecided);
}

TEST(Sniff, KnowsTheStartOfAMessage) {
  for (const auto text :
       Texts{"\xef", "{", "[", " [ { \"jso", "\ufeff{\"id\":1,\"meth", R"({"params":{"name":)"})
    EXPECT_TRUE(is_start_of_message(text)) << text;
  for (const auto text : Texts{"", " \n", "[1,", "{\"cut short", R"({"id":1})"})
    EXPECT_FALSE(is_start_of_message(text)) << text;
}

TEST(MessageFinder, FindsAMessageHoweverItIsCut) {
  for (const auto text : Texts{"junk{\"jsonrpc\"\n :\t\"2.0\"", R"({"id":1,"method":"tools)",
                               "\"\0m\0e\0t\0h\0o\0d\0\"\0:\0\"\0t\0o\0o\0l\0s"sv}) {
    for (size_t cut = 0; cut < text.size(); ++cut) {
      MessageFinder finder;
      EXPECT_FALSE(finder.finds_message_in(text.substr(0, cut)));
      EXPECT_TRUE(finder.finds_message_in(text.substr(cut))) << text;
    }
  }
  EXPECT_FALSE(MessageFinder().finds_message_in(R"(jsonrpc 2.0: {"method":"GET"} tools/call)"));
}

TEST(Printable, SpellsOutWhatCannotBeSeen) {
  EXPECT_EQ(printable("é\x1b[2J\n\xff\u200b\U000e0041"), R"(é\x1b[2J\x0a\xff\u{200b}\u{e0041})");
  EXPECT_EQ(printable("ééé", 3), "éé...");
}

}  // namespace
}  // namespace cordon::mcp
