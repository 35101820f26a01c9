#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <map>
#include <utility>

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/json/writer.hpp"
#include "gateway/cli/options.hpp"
#include "gateway/commands/subcommands.hpp"
#include "gateway/report/audit_reader.hpp"
#include "profiles/folders.hpp"
#include "profiles/grants.hpp"
#include "profiles/profile.hpp"

namespace cordon {
namespace {

void print_record(const mcp::Record& record, bool is_granted) {
  std::cout << "  " << record.kind << " " << record.target
            << (record.tool.empty() ? "" : ", in the tool " + record.tool) << "\n    " << record.rule << "; "
            << (record.count == 1 ? "once, at " : std::to_string(record.count) + " times, last at ")
            << record.time << "\n";
  if (record.remedy.empty()) return;
  std::cout << (is_granted ? "    Your profile allows it now." : "    To allow it: " + record.remedy) << "\n";
}

/// Empty for one that is missing or broken.
Settings saved_profile(const Folders& folders, const std::string& server) {
  try {
    return load_profile(folders.profile_of(server));
  } catch (const Error&) {
    return {};
  }
}

void print_grouped(AuditReader& reader, const Folders& folders, bool as_json, bool one_per_line) {
  std::map<std::string, LoggedViolation> groups;
  reader.read([&](const LoggedViolation& logged) {
    const auto [group, is_new] =
        groups.try_emplace(logged.record.server + '\0' + logged.record.key(), logged);
    if (is_new) return;
    const std::uint64_t earlier = group->second.record.count;
    group->second = logged;
    group->second.record.count += earlier;
  });
  std::vector<json::Value> objects;
  std::string server;
  GrantIndex saved({}, folders.home);
  const auto is_saved = [&](const ProfileGrant& grant) { return saved.covers(grant); };
  for (const auto& [key, logged] : groups) {
    objects.push_back(json::Value::raw(logged.record.to_json()));
    if (as_json && one_per_line) std::cout << objects.back().text() << "\n";
    if (as_json) continue;
    if (std::exchange(server, logged.record.server) != logged.record.server) {
      std::cout << server << "\n";
      saved = GrantIndex(saved_profile(folders, server), folders.home);
    }
    const ProfileGrants& grants = logged.advice.grants;
    print_record(logged.record, !grants.empty() && !logged.advice.ran_with_settings &&
                                    std::ranges::all_of(grants, is_saved));
  }
  if (!as_json && groups.empty()) std::cout << "No violations are recorded.\n";
  if (as_json && !one_per_line) std::cout << json::array(objects).text() << "\n";
}

}  // namespace

int run_violations(const std::vector<std::string>& words) {
  bool follow = false;
  bool as_json = false;
  const auto operands = parse_options(
      {.name = "cordon violations",
       .operands = "[SERVER]",
       .summary = "Shows what the sandbox has refused, grouped, with the remedies.",
       .example = "cordon violations filesystem --follow",
       .options = {{"-f,--follow", "", "Then show new ones as they happen", &follow},
                   {"--json", "", "Print a JSON list; with --follow, one record a line", &as_json}},
       .most_operands = 1},
      words);
  const Folders folders = Folders::find(current_environment());
  Fd changes;
  if (follow) {
    make_private_folder(folders.state);
    changes = Fd(check(inotify_init1(IN_CLOEXEC), "watch", folders.state));
    check(inotify_add_watch(changes.get(), folders.state.c_str(), IN_MODIFY), "watch", folders.state);
  }
  AuditReader reader(folders.state, operands.empty() ? "" : operands[0]);
  print_grouped(reader, folders, as_json, follow);
  std::cerr << reader.unknown_server_hint();
  for (std::array<char, 4096> events; follow && std::cout.flush();) {
    check(read(changes.get(), events.data(), events.size()), "watch", folders.state);
    reader.read([&](const LoggedViolation& logged) {
      std::cout << (as_json ? logged.record.to_json() : logged.record.server) << "\n";
      if (!as_json) print_record(logged.record, false);
    });
  }
  return 0;
}

}  // namespace cordon
