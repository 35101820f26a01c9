#include "profiles/profile.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "profiles/grants.hpp"
#include "profiles/json_edit.hpp"
#include "profiles/keys.hpp"
#include "profiles/launchers/formats.hpp"

namespace cordon {
namespace {

using namespace std::string_literals;
using Texts = std::vector<std::string>;

Settings parse(const std::string& bytes, const std::string& name) {
  return parse_profile(bytes, {Origin::Layer::file, name});
}

std::string complaint_about(const std::string& bytes) {
  try {
    parse(bytes, "p.json");
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

void expect_complaints(const std::vector<std::array<std::string, 2>>& cases) {
  for (const auto& [bytes, part] : cases)
    EXPECT_TRUE(contains(complaint_about(bytes), part)) << bytes << "\ngives: " << complaint_about(bytes);
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    for (const int shift : {big_endian ? 8 : 0, big_endian ? 0 : 8})
      bytes += static_cast<char>(unit >> shift);
  }
  return bytes;
}

TEST(Profile, ReadsTheSettingsOfSrt) {
  const Settings profile = parse(R"({
    "network": {"allowedDomains": ["a.test", "*.b.test"], "deniedDomains": [], "allowUnixSockets": ["/run/a"],
                "allowAllUnixSockets": false, "allowLocalBinding": true},
    "filesystem": {"denyRead": ["~/.ssh"], "allowRead": [], "allowWrite": ["."], "denyWrite": [".env"]},
    "ignoreViolations": {"git push": ["/usr/bin/nc"]},
    "mandatoryDenySearchDepth": 5, "enableWeakerNestedSandbox": true, "enableWeakerNetworkIsolation": true,
    "allowPty": true, "ripgrep": {"command": "rg"}})",
                                 "p.json");
  EXPECT_EQ(profile.network.allowed_domains.values(), (Texts{"a.test", "*.b.test"}));
  EXPECT_EQ(profile.filesystem.deny_read.values(), Texts{"~/.ssh"});
  EXPECT_EQ(profile.ignore_violations.values(), Texts{"/usr/bin/nc"});
  EXPECT_EQ(profile.search_depth.get(), 5U);
  EXPECT_TRUE(profile.enable_weaker_nested_sandbox.value_or(false));
  EXPECT_FALSE(profile.network.allow_all_unix_sockets.value_or(true));
  EXPECT_TRUE(parse("{}", "p.json").empty());
}

TEST(Profile, ReadsFilesAsPeopleWriteThem) {
  const std::string plain = R"({"description": "é😀 // /* ,]"})";
  const std::u16string wide = u"{\"description\": \"é😀 // /* ,]\"}";
  for (const std::string& bytes :
       {plain, "\xef\xbb\xbf" + plain, "// \"a\r\n/* } \r\n*/" + plain + "\r\n// end",
        R"({"extends": ["a", /* b */], "description": "é😀 // /* ,]", })"s, utf16(u"\ufeff" + wide, false),
        utf16(u"\ufeff" + wide, true), utf16(wide, false), utf16(wide, true)})
    EXPECT_EQ(parse(bytes, "p.json").description.get(), "é😀 // /* ,]") << bytes;
}

TEST(Profile, NeverTakesABrokenFileForAnEmptyOne) {
  for (const std::string& bytes :
       Texts{"", " \n", "// only this", "\xef\xbb\xbf", "null", "[]", "{", "{,}", "{}{}", "{} /* open",
             "{}\0{}"s, R"({"extends": [,]})", R"({"extends": ["a",,]})", "{\"description\": \"\xff\"}",
             "\xff\xfe{", std::string(100'000, '[')})
    EXPECT_TRUE(complaint_about(bytes).starts_with("p.json:")) << bytes.substr(0, 40);
}

TEST(Profile, GivesTheFileTheLineAndTheKeyOfAnError) {
  expect_complaints({
      {"{\r\n/* a\r\nb */ \"filesystem\": {\r\n\"allowWrite\": \".\"}}", "p.json:4: filesystem.allowWrite: "},
      {"{\"network\": {\"allowedDomains\": [\n\"a.test\",\n\"https://b.test/\"]}}",
       "p.json:3: network.allowedDomains: "},
      {"{\n\"tools\": {},\n\"t\\u006fols\": {}}", "p.json:3: duplicate key \"tools\""},
      {"{\n\"tools\": {}\n\"env\": {}}", "p.json:3: "},
      {utf16(u"\ufeff{\n\"nonsense\": 1}", false), "p.json:2: nonsense: unknown key"},
  });
}

TEST(Profile, NamesTheNearestRightKey) {
  expect_complaints({
      {R"({"filesystem": {"allowWrites": []}})", "did you mean filesystem.allowWrite?"},
      {R"({"filesystem": {"deny_read": []}})", "did you mean filesystem.denyRead?"},
      {R"({"Network": {}})", "did you mean network?"},
      {R"({"allowedDomains": []})", "did you mean network.allowedDomains?"},
      {R"({"network.allowedDomains": []})", "inside an object"},
  });
}

TEST(Profile, RefusesAValueThatItCouldNotEnforce) {
  expect_complaints({
      {R"({"mandatoryDenySearchDepth": 0})", "1 to 10"},
      {R"({"mandatoryDenySearchDepth": 11})", "1 to 10"},
      {R"({"mandatoryDenySearchDepth": "3"})", "1 to 10"},
      {R"({"limits": {"callSeconds": 1.5}})", "whole number"},
      {R"({"limits": {"memoryMiB": -1}})", "whole number"},
      {R"({"restart": {"max": 18446744073709551617}})", "whole number"},
      {R"({"network": {"publishPorts": [65536]}})", "1 to 65535"},
      {R"({"network": {"ask": "false"}})", "true or false"},
      {R"({"network": null})", "expected an object"},
      {R"({"network": {"deniedResolvedAddresses": ["10.0.0.0/33"]}})", "0 to 32"},
      {R"({"network": {"filterRequest": {}}})", "network.filterRequest: Cordon does not have"},
      {R"({"filesystem": {"denyRead": ["/a\u0000b"]}})", "NUL"},
      {R"({"filesystem": {"denyRead": ["${hoem}/a"]}})", "unknown variable"},
      {R"({"tools": {"pin": "on"}})", "enforce"},
      {R"({"formatVersion": 2})", "later release"},
  });
}

TEST(Profile, KeepsPasswordsOutOfItsErrors) {
  for (const char* bytes :
       {R"({"network": {"parentProxy": {"http": "ftp://me:secret@a.test"}}})",
        R"({"network": {"allowedDomains": ["https://me:secret@a.test"]}})",
        R"({"env": {"set": {"A": "secret${"}}})", R"({"env": {"set": {"A": "secret\x"}}})"}) {
    const std::string complaint = complaint_about(bytes);
    EXPECT_TRUE(!complaint.empty() && !contains(complaint, "secret")) << bytes << "\ngives: " << complaint;
  }
}

TEST(Profile, MergesByUnitingListsAndTakingTheLaterScalar) {
  Settings merged = parse(R"({"network": {"deniedDomains": ["a.test"], "ask": true}})", "first");
  merged.append(parse(R"({"network": {"deniedDomains": ["b.test", "a.test"], "ask": false}})", "second"));
  merged.append(parse(R"({"network": {"deniedDomains": []}})", "third"));
  EXPECT_EQ(merged.network.denied_domains.values(), (Texts{"a.test", "b.test"}));
  EXPECT_FALSE(merged.network.ask.value_or(true));
}

TEST(Profile, KeepsTheLayerOfEachEntry) {
  Settings merged =
      parse_profile(R"({"env": {"allow": ["A"]}, "tools": {"pin": "off"}})", {Origin::Layer::shipped, "s"});
  merged.append(parse(R"({"env": {"allow": ["B", "A"]}, "tools": {"pin": "enforce"}})", "/p.json"));
  EXPECT_EQ(merged.env.allow.origin_of("A")->label(), "shipped profile s");
  EXPECT_EQ(*merged.env.allow.origin_of("B"), (Origin{Origin::Layer::file, "/p.json"}));
  EXPECT_EQ(merged.env.allow.origin_of("C"), nullptr);
  EXPECT_EQ(merged.tools.pin.entries.front().value, PinMode::off);
  EXPECT_EQ(merged.tools.pin.get(), PinMode::enforce);
}

TEST(KeyTable, BindsEachFieldOnceUnderANameOfItsOwn) {
  const Settings settings;
  size_t bound_bytes = 0;
  for (const Key& key : profile_keys()) {
    EXPECT_EQ(find_key(key.name), &key) << key.name;
    key.visit([&](auto field_of) {
      EXPECT_EQ(&key_of(settings, field_of(settings)), &key) << key.name;
      bound_bytes += sizeof field_of(settings);
    });
  }
  // Settings has a counter and its notices beside its fields, so a field without a row makes it larger.
  EXPECT_EQ(bound_bytes + sizeof(size_t) + sizeof(std::vector<std::string>), sizeof(Settings));
}

TEST(KeyTable, HasAListForEachKindOfGrant) {
  Texts names;
  for (const GrantOption& option : kGrantOptions) {
    EXPECT_EQ(&(ProfileGrant{option.kind, ""}).option(), &option);
    names.emplace_back(option.key().name);
  }
  EXPECT_EQ(names,
            (Texts{"network.allowedDomains", "filesystem.allowRead", "filesystem.allowWrite",
                   "network.allowUnixSockets", "env.allow", "network.publishPorts", "tools.approved"}));
}

TEST(LauncherToml, ReadsEscapesAndInlineTablesOverSeveralLines) {
  const ConfigEntries entries = read_toml(
      "index = [{url = \"\\u0061\"}, { # ours }\r\n url = '#, }',\n default = true,\n}]\n", "uv.toml");
  ASSERT_EQ(entries.size(), 3U);
  EXPECT_EQ(entries[0].value, "a");
  EXPECT_EQ(entries[1].value, "#, }");
  EXPECT_EQ(entries[2].key, "index.default");
  EXPECT_NE(entries[2].table, entries[0].table);
  EXPECT_EQ(entries[2].table, entries[1].table);
}

TEST(LauncherToml, RejectsAKeyDeepEnoughToOverflowTheStack) {
  std::string key = "a";
  for (int part = 0; part < 200'000; ++part) key += ".a";
  EXPECT_THROW(read_toml(key + " = 1", "uv.toml"), Error);
  EXPECT_EQ(read_toml("a = '" + key + "'", "uv.toml").at(0).value, key);
}

TEST(ProfileEdit, AddsAnEntryInTheStyleOfTheFile) {
  const std::vector<std::array<std::string, 2>> cases{
      {"{}", "{\n  \"env\": { \"allow\": [\"B\"] }\n}"},
      {R"({"env": {"allow": ["A"]}})", R"({"env": {"allow": ["A", "B"]}})"},
      {R"({"env": {"allow": ["B"]}})", R"({"env": {"allow": ["B"]}})"},
      {"{\"env\": {\"allow\": [\r\n\t\"A\" // why\r\n]}}",
       "{\"env\": {\"allow\": [\r\n\t\"A\", // why\r\n\t\"B\"\r\n]}}"},
      {"{\"env\": {\"allow\": [\n \"A\",\n]}}", "{\"env\": {\"allow\": [\n \"A\",\n \"B\",\n]}}"},
      {utf16(u"\ufeff{\"env\":{\"allow\":[]}}", true), utf16(u"\ufeff{\"env\":{\"allow\":[\"B\"]}}", true)},
  };
  for (const auto& [before, after] : cases)
    EXPECT_EQ(with_list_entries(JsonDocument(before, "p.json"), "env.allow", {"B"}), after);
}

}  // namespace
}  // namespace cordon
