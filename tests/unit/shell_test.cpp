#include "base/shell.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace cordon::shell {
namespace {

using Words = std::vector<std::string>;

Words texts_of(const Command& command) {
  Words texts;
  for (const Word& word : command) texts.push_back(word.text);
  return texts;
}

Words first_words(std::string_view script) {
  return texts_of(split(script).at(0));
}

/// Runs `script` in bash with HOME=/home/u. Its command `show` prints arguments; the result has one list for
/// each call.
std::vector<Words> shown_by_bash(const std::string& script) {
  const Fd file(memfd_create("script", 0));
  EXPECT_TRUE(write_all(
      file.get(), "HOME=/home/u; show() { for word; do printf '+%s\\0' \"$word\"; done; printf '\\0'; }\n" +
                      script + "\n"));
  FILE* bash = popen(("bash --norc /dev/fd/" + std::to_string(file.get())).c_str(), "r");
  const std::string output = read_all(fileno(bash)).value_or("");
  EXPECT_EQ(pclose(bash), 0);
  std::vector<Words> calls(1);
  for (size_t at = 0; at < output.size(); at = output.find('\0', at) + 1) {
    if (output[at] == '+') {
      calls.back().emplace_back(&output[at + 1]);
    } else {
      calls.emplace_back();
    }
  }
  calls.pop_back();
  return calls;
}

TEST(Shell, JoinsTheQuotedAndUnquotedPartsOfAWord) {
  EXPECT_EQ(first_words(R"(server ~/"My Notes" a\ b 'it'\''s' "" "\$\a\"" x#y)"),
            (Words{"server", "~/My Notes", "a b", "it's", "", "$\\a\"", "x#y"}));
  EXPECT_EQ(first_words("ser\\\nver \\\n \"a\\\nb\""), (Words{"server", "ab"}));
}

TEST(Shell, LeavesOutCommentsRedirectionsAndOperators) {
  for (const char* script : {"npx -y a", " npx\t-y a", "# note\nnpx -y a # /", "npx -y a; ls /",
                             "npx -y a&&ls /", "npx -y a|tee /", "(npx -y a)", "2>/tmp npx -y >> / a <&- &>/",
                             "<<-E\n\tls /\n\tE\nnpx -y a", "npx -y a <<< /"})
    EXPECT_EQ(first_words(script), (Words{"npx", "-y", "a"})) << script;
  for (const char* script : {"", " \n", "# npx", "> file", ";;"})
    EXPECT_TRUE(split(script).empty()) << script;
  EXPECT_EQ(first_words("npx 2 '3'>x"), (Words{"npx", "2", "3"}));
}

TEST(Shell, MarksAssignments) {
  const auto is_assignment = [](const char* script) { return split(script).at(0).at(0).is_assignment; };
  for (const char* script : {"A=1", "_a2='x y'", "A+=1", "A=", "A=$(ls /)"})
    EXPECT_TRUE(is_assignment(script)) << script;
  for (const char* script : {"A", "=1", "2A=1", "./a=b", "'A'=1", "A\\=1", "--a=b"})
    EXPECT_FALSE(is_assignment(script)) << script;
}

TEST(Shell, SplitsAScriptAtItsOperators) {
  std::vector<Words> commands;
  for (const Command& command : split("a 1 && b 'c;d' | e <<E\nbody\nE\nf &"))
    commands.push_back(texts_of(command));
  EXPECT_EQ(commands, (std::vector<Words>{{"a", "1"}, {"b", "c;d"}, {"e"}, {"f"}}));
}

TEST(Shell, SaysWhatTheShellStillDoesToAWord) {
  const auto expect = [](Expansion expansion, const Words& spellings) {
    for (const std::string& spelling : spellings) {
      const Command command = split("server " + spelling + " last").at(0);
      ASSERT_EQ(command.size(), 3U) << spelling;
      EXPECT_EQ(command[1].expansion, expansion) << spelling;
      EXPECT_EQ(command[2].expansion, Expansion::none) << spelling;
    }
  };
  expect(Expansion::none,
         {"/a", "'$A'", "\\$A", "\"*\"", "'~'", "\\~/a", "\"~/a\"", "a~", "--to=~/a", "\"<(\""});
  expect(Expansion::home, {"~", "~/", "~/'a b'"});
  expect(Expansion::unknown, {"$A",
                              "\"$PWD\"/",
                              "~/$A",
                              "${A:- / }",
                              "${A:-'} /'}",
                              "$(ls / )",
                              "\"$(ls \" / \")\"",
                              "`ls / `",
                              "$(ls ')' # )\n / )",
                              "$( (ls) / )",
                              "$((1 / 2))",
                              "$[a[1] / 2]",
                              "$'\\' / '",
                              "<(ls / )",
                              "/*",
                              "/?",
                              "/[a]",
                              "/{a,b}",
                              "~root",
                              "~\"\"",
                              "A=~"});
}

TEST(Shell, TakesNoLiteralFromTextWhoseEndItCannotFind) {
  std::string nested;
  for (int i = 0; i < 100'000; ++i) nested += "$(\"${";
  for (const std::string& rest : Words{"'/ /", "\"/ /", "/\\", "$(ls /", "${A /", "`ls /", "$\\\n(ls / )",
                                       "$(case a in a) ls / ;; esac) /", nested + " /"}) {
    const std::vector<Command> commands = split("server " + rest);
    ASSERT_EQ(commands.size(), 1U) << rest;
    ASSERT_EQ(commands[0].size(), 2U) << rest;
    EXPECT_TRUE(commands[0][1].needs_shell()) << rest;
  }
}

TEST(Shell, AgreesWithBashOnEveryWordThatItClaimsToKnow) {
  const Words pieces{"a",        "/",        "~",       "~/",    "=",        ":",       "#",
                     "2",        "-",        "é",       "!",     "}",        "]",       ",",
                     " ",        " ",        "\t",      "''",    "\"\"",     "'a b'",   "'\\'",
                     "'\"$*~'",  "'\n'",     "\"a b\"", "\"'\"", "\"\\\"\"", "\"\\a\"", "\"\\$\"",
                     "\"\\\n\"", "\"~;|*\"", "\\ ",     "\\\\",  "\\'",      "\\\"",    "\\~",
                     "\\;",      "\\\n",     " 2>&2 ",  " <&0 ", "*",        "$HOME",   "{a,b}"};
  std::mt19937 random(1);
  std::string script;
  Words lines;
  std::vector<Words> expected;
  while (lines.size() < 5000) {
    std::string line = "show ";
    for (size_t count = random() % 10; count > 0; --count) line += pieces[random() % pieces.size()];
    line += " ";
    const std::vector<Command> commands = split(line);
    // After a comment, a quoted newline starts a command that is not `show`.
    if (commands.size() != 1 || (line.find('#') != line.npos && line.find('\n') != line.npos)) continue;
    Words words;
    for (const Word& word : commands[0]) {
      if (!word.needs_shell())
        words.push_back(word.expansion == Expansion::home ? "/home/u" + word.text.substr(1) : word.text);
    }
    if (words.size() != commands[0].size()) continue;
    expected.emplace_back(words.begin() + 1, words.end());
    lines.push_back(line);
    script += line + "\n";
  }
  const std::vector<Words> shown = shown_by_bash(script);
  ASSERT_EQ(shown.size(), lines.size());
  for (size_t i = 0; i < lines.size(); ++i) EXPECT_EQ(expected[i], shown[i]) << lines[i];
}

TEST(Shell, QuotesAnyTextAsOneLiteralWord) {
  EXPECT_EQ(quote("@scope/a-1.2"), "@scope/a-1.2");
  Words texts{"", "~", "it's", "a b", "A=~"};
  for (int c = 1; c < 256; ++c) texts.emplace_back(1, static_cast<char>(c));
  std::string line = "show";
  for (const std::string& text : texts) line += " " + quote(text);
  EXPECT_EQ(shown_by_bash(line), std::vector<Words>{texts});
  texts.insert(texts.begin(), "show");
  EXPECT_EQ(first_words(line), texts);
}

}  // namespace
}  // namespace cordon::shell
