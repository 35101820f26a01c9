#include <fnmatch.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <utility>

#include "base/error.hpp"
#include "sandbox/plan/mount_plan.hpp"
#include "sandbox/policy/file_access.hpp"

namespace cordon {
namespace {

bool covers(const char* base, const char* glob, const std::string& path) {
  return PathPattern(base, glob).match(components_of(path)).has_value();
}

FileRule rule(const std::string& base, const std::string& glob = "") {
  return {PathPattern(base, glob), {}};
}

bool hides(const FileRules& rules, const std::string& path) {
  return rules.hidden_by(components_of(path)).has_value();
}

TEST(PathPattern, CoversWholeComponentsAndWhatIsBelow) {
  EXPECT_TRUE(covers("/a/b", "", "/a/b"));
  EXPECT_TRUE(covers("/a/b", "", "/a/b/c"));
  EXPECT_FALSE(covers("/a/b", "", "/a/bc"));
  EXPECT_FALSE(covers("/a/b", "", "/a"));
  EXPECT_TRUE(covers("/", "", "/x"));
}

TEST(PathMap, LeadsBothNamesOfAPrivateFileToOnePlace) {
  FileRules rules;
  rules.private_folders = {"/tmp"};
  rules.path_map.run_folder = "/tmp/run";
  rules.path_map.generated = {"/etc/hosts"};
  rules.path_map.visible = {"/tmp/a/granted", "/dev/null"};
  const std::vector<std::tuple<std::string, Owner, std::string, std::string>> places{
      {"/tmp/x", Owner::command, "/tmp/x", "/tmp/run/tmp/x"},
      {"/tmp/run/tmp/x", Owner::command, "/tmp/x", "/tmp/run/tmp/x"},
      {"/etc/hosts", Owner::cordon, "/etc/hosts", "/tmp/run/etc/hosts"},
      {"/tmp/run/etc/passwd", Owner::host, "/etc/passwd", "/etc/passwd"},
      {"/tmp/a/granted/f", Owner::host, "/tmp/a/granted/f", "/tmp/a/granted/f"},
      {"/tmp/a", Owner::way, "/tmp/a", "/tmp/a"},
      {"/tmp/a/beside", Owner::nobody, "/tmp/a/beside", "/tmp/a/beside"},
      {"/dev/sda", Owner::nobody, "/dev/sda", "/dev/sda"}};
  for (const auto& [asked, owner, path, real] : places) {
    const Place place = place_of(rules, asked);
    EXPECT_EQ(std::tie(place.owner, place.path, place.real), std::tie(owner, path, real)) << asked;
  }
}

TEST(PathPattern, Wildcards) {
  EXPECT_TRUE(covers("/p", "*.ts", "/p/.hidden.ts"));
  EXPECT_FALSE(covers("/p", "*.ts", "/p/src/a.ts"));
  EXPECT_TRUE(covers("/p", "**/*.ts", "/p/a.ts"));
  EXPECT_TRUE(covers("/p", "**/*.ts", "/p/x/y/a.ts"));
  EXPECT_TRUE(covers("/p", "**.pem", "/p/x/y/a.pem"));
  EXPECT_TRUE(covers("/p", "src/**", "/p/src"));
  EXPECT_TRUE(covers("/p", "f?.[a-c]", "/p/f1.b"));
  EXPECT_TRUE(covers("/p", "f?", "/p/f\u00e9"));
  EXPECT_FALSE(covers("/p", "f[!0-9]", "/p/f1"));
  EXPECT_TRUE(covers("/p", "[id]", "/p/[id]/page.ts"));
  EXPECT_FALSE(covers("/p/[id]", "", "/p/i"));
}

TEST(PathPattern, AgreesWithFnmatchOnRandomGlobs) {
  std::mt19937 random(7);
  const std::vector<std::string> parts{"a", "b", "*", "?", "a*", "[ab]b", "*b"};
  const std::vector<std::string> names{"a", "b", "ab", "bb", "ba"};
  for (int round = 0; round < 5000; ++round) {
    std::string glob;
    std::string path;
    for (auto left = 1 + random() % 3; left > 0; --left) glob += "/" + parts[random() % parts.size()];
    for (auto left = 1 + random() % 4; left > 0; --left) path += "/" + names[random() % names.size()];
    EXPECT_EQ(covers("/", glob.c_str(), path),
              fnmatch(glob.c_str(), path.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0)
        << glob << path;
  }
}

TEST(PathPattern, RefusesWhatItCannotRead) {
  for (const char* text : {"", "~root/x", "$HOME/x", "a/*/../b", "a**b"})
    EXPECT_THROW(require_path_rule(text), Error) << text;
  for (const char* text : {".", "~", "../x", "**/*.pem", "notes (draft?)", "a**"})
    EXPECT_NO_THROW(require_path_rule(text)) << text;
}

TEST(FileRules, DeepestReadRuleWinsAndAnAllowOnATie) {
  FileRules rules;
  rules.deny_read = {rule("/h"), rule("/h/p", "**/.env"), rule("/tie"), rule("/granted")};
  rules.allow_read = {rule("/h/p"), rule("/tie")};
  rules.implied_read = {rule("/h/out"), rule("/granted")};
  EXPECT_TRUE(hides(rules, "/h/x"));
  EXPECT_FALSE(hides(rules, "/h/p/x"));
  EXPECT_TRUE(hides(rules, "/h/p/sub/.env"));
  EXPECT_FALSE(hides(rules, "/tie/x"));
  EXPECT_FALSE(hides(rules, "/h/out/x"));
  EXPECT_TRUE(hides(rules, "/granted/x"));
}

TEST(MountPlan, ShowsEachPathAsTheRulesSayWhateverTheirOrder) {
  std::mt19937 random(11);
  const std::vector<std::string> paths{"/a", "/a/b", "/a/b/c", "/a/b/c/d", "/a/b-x", "/a/e", "/f", "/f/g"};
  for (int round = 0; round < 500; ++round) {
    Survey survey;
    survey.working_directory = "/";
    FileRules& rules = survey.rules;
    const std::array lists{&rules.deny_read, &rules.allow_read, &rules.deny_write, &rules.allow_write};
    for (int count = 0; count < 6; ++count) {
      const std::string& path = paths[random() % paths.size()];
      auto* list = lists.at(random() % lists.size());
      list->push_back(rule(path));
      survey.sites[path].type = FileType::folder;
      if (list == &rules.allow_write) survey.writable_roots.insert(path);
    }
    const std::vector<MountStep> steps = MountPlanner(survey, {}).plan();
    for (auto* list : lists) {
      std::vector<FileRule> all = std::exchange(*list, {}).all();
      std::shuffle(all.begin(), all.end(), random);
      for (const FileRule& rule : all) list->push_back(rule);
    }
    for (const std::string& path : paths) {
      const auto top = std::find_if(steps.rbegin(), steps.rend(),
                                    [&](const auto& step) { return is_within(path, step.path); });
      EXPECT_EQ(top->kind == MountStep::Kind::cover, hides(rules, path)) << round << path;
      const FileAccess write{.act = FileAccess::Act::write, .path = path, .type = FileType::folder};
      const auto all_folders = [](const std::string&) { return FileType::folder; };
      EXPECT_EQ(top->kind == MountStep::Kind::writable, !check_access(rules, write, all_folders))
          << round << path;
    }
  }
}

}  // namespace
}  // namespace cordon
