#include <algorithm>
#include <iostream>
#include <map>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/trace.hpp"
#include "gateway/cli/options.hpp"
#include "gateway/commands/subcommands.hpp"
#include "gateway/io/json_output.hpp"
#include "gateway/report/audit_reader.hpp"
#include "gateway/report/sensitive_paths.hpp"
#include "profiles/grants.hpp"
#include "profiles/layers.hpp"
#include "sandbox/policy/path_pattern.hpp"

namespace cordon {
namespace {

/// With this many paths in one folder, the server will surely want more of them.
constexpr size_t kSiblingsToFold = 3;
constexpr std::string_view kReads = "filesystem.allowRead";

std::vector<std::string> folded(std::vector<std::string> paths, const SensitivePaths& sensitive) {
  paths = outermost(paths);
  std::map<std::string, size_t> siblings;
  for (const std::string& path : paths) ++siblings[parent_of(path)];
  for (const auto& [folder, count] : siblings) {
    const bool is_top_level = components_of(folder).size() < 2;
    if (count >= kSiblingsToFold && !is_top_level && !sensitive.is_never_proposed(folder))
      paths.push_back(folder);
  }
  return outermost(paths);
}

/// Granting a folder does not reopen what a deeper rule hides. So reads fold only under one rule, and not
/// under a glob, which may match each of the files. The origin of a wanted grant is the rule that refused.
std::vector<std::string> folded_reads(const Profile& wanted, const SensitivePaths& sensitive) {
  std::map<std::string, std::vector<std::string>> by_rule;
  for (const Setting& grant : wanted.settings) {
    if (grant.key == kReads)
      by_rule[has_wildcard(grant.origin) ? grant.value : grant.origin].push_back(grant.value);
  }
  std::vector<std::string> reads;
  for (const auto& [rule, paths] : by_rule) {
    for (std::string& path : folded(paths, sensitive)) reads.push_back(std::move(path));
  }
  return reads;
}

Profile draft_from(Profile wanted, Profile granted, const Folders& folders) {
  const SensitivePaths sensitive(folders);
  std::erase_if(wanted.settings, [&](const Setting& grant) {
    return grant.key != "network.allowedDomains" && sensitive.is_never_proposed(grant.value);
  });
  Profile draft;
  for (const GrantKind& kind : kGrantKinds) {
    std::vector<std::string> values = wanted.list(kind.key);
    if (kind.key == kReads) values = folded_reads(wanted, sensitive);
    if (kind.key == "filesystem.allowWrite") values = folded(values, sensitive);
    std::ranges::sort(values);  // A host comes before the same host with a port.
    for (const std::string& value : values) {
      const Setting grant{std::string(kind.key), value, "the audit log"};
      if (has_grant(granted, grant, folders.home)) continue;
      draft.add(grant.key, grant.value, grant.origin);
      granted.settings.push_back(grant);
    }
  }
  return draft;
}

bool user_agrees(const std::string& path) {
  std::cerr << "A server chooses what it tries, so check each grant. Save to " << path << "? [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  answer = to_lower(trim(answer));
  return answer == "y" || answer == "yes";
}

}  // namespace

int run_learn(const std::vector<std::string>& words) {
  bool yes = false;
  bool as_json = false;
  std::string settings_file;
  const auto operands =
      parse_options({"cordon learn",
                     "SERVER",
                     "Drafts a profile from the server's recorded violations. It does not run the server.",
                     "cordon learn filesystem",
                     {{"-y,--yes", "", "Save without asking", &yes},
                      {"-s,--settings", "FILE", "Add to this settings file instead", &settings_file},
                      {"--json", "", "Print the draft as JSON; save only with --yes", &as_json}},
                     false,
                     1},
                    words);
  if (operands.empty()) throw Error("name the server; `cordon violations` lists those with any");
  check_server_name(operands[0]);
  const Folders folders = Folders::find(current_environment());
  const std::string path = settings_file.empty() ? folders.profile_of(operands[0])
                                                 : expand_path(settings_file, folders.working, folders.home);
  const std::string before =
      settings_file.empty() && type_at(path) == FileType::missing ? "{\n}\n" : read_profile_file(path);

  Profile wanted;
  std::vector<std::string> left_out;
  bool ran_with_settings = false;
  AuditReader reader(folders.state, operands[0]);
  reader.read([&](const LoggedViolation& logged) {
    for (const Setting& grant : logged.grants.settings)
      wanted.settings.push_back({grant.key, grant.value, logged.record.rule});
    if (!logged.grants.settings.empty()) ran_with_settings = logged.ran_with_settings();
    const std::string line = logged.record.target + " (" + logged.record.rule + ")";
    if (logged.grants.settings.empty() && std::find(left_out.begin(), left_out.end(), line) == left_out.end())
      left_out.push_back(line);
  });
  std::cerr << reader.doubt_about_name();
  if (ran_with_settings && settings_file.empty())
    std::cerr << "[cordon] the server ran with --settings, which leaves its profile out; give `learn` the "
                 "same option\n";
  const Profile draft = draft_from(wanted, Profile::parse(before, path), folders);
  const bool has_news = !draft.settings.empty();
  const std::string additions = with_grants("{\n}\n", path, draft);
  if (!as_json) {
    std::cout << (has_news ? additions
                           : "No recorded violation of " + operands[0] + " calls for a new grant.\n")
              << std::flush;
    for (const std::string& line : left_out) std::cerr << "Not proposed: " << line << "\n";
  }
  const bool saves = has_news && (yes || (!as_json && user_agrees(path)));
  if (saves) save_grants(path, draft, settings_file.empty());
  if (as_json) {
    std::cout << json_object({{"profile", std::string(trim(additions))},
                              {"leftOut", json_strings(left_out)},
                              {"file", mcp::quote(path)},
                              {"saved", json_bool(saves)}})
              << "\n";
  } else if (has_news) {
    std::cerr << (saves ? "Saved to " + path + ".\n" : "Not saved.\n");
  }
  return 0;
}

}  // namespace cordon
