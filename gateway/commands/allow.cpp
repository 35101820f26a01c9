#include <algorithm>
#include <iostream>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/trace.hpp"
#include "gateway/cli/options.hpp"
#include "gateway/commands/subcommands.hpp"
#include "gateway/io/json_output.hpp"
#include "gateway/report/audit_reader.hpp"
#include "gateway/report/sensitive_paths.hpp"
#include "profiles/folders.hpp"
#include "profiles/grants.hpp"

namespace cordon {
namespace {

/// The server will start in some other folder than this one.
std::string anchored(const std::string& path, const Folders& folders) {
  const bool is_relative = path.find_first_of("/~$") != 0;
  return is_relative ? normal_path(join_path(folders.working, path)) : path;
}

void warn_of_stores(const Profile& grants, const Folders& folders) {
  const SensitivePaths sensitive(folders);
  for (const std::string& path : grants.list("filesystem.allowRead")) {
    if (sensitive.is_in_store(trace_path(expand_path(path, folders.working, folders.home)).real))
      std::cerr << "[cordon] " << path << " holds credentials, which the server can now read\n";
  }
}

void print_result(const std::string& path, const Profile& grants, bool as_json) {
  const size_t hosts = std::ranges::count(grants.settings, "network.allowedDomains", &Setting::key);
  const bool needs_restart = hosts < grants.settings.size();
  std::vector<std::string> objects;
  std::string text = path + " now has\n";
  for (const Setting& grant : grants.settings) {
    objects.push_back(json_object({{"key", mcp::quote(grant.key)}, {"value", mcp::quote(grant.value)}}));
    text += "  " + grant.key + ": " + grant.value + "\n";
  }
  if (hosts > 0) text += "A running server gets the hosts with its next connection.\n";
  if (needs_restart) text += "Files, sockets and variables need a restart of the server.\n";
  std::cout << (as_json ? json_object({{"file", mcp::quote(path)},
                                       {"grants", json_array(objects)},
                                       {"needsRestart", json_bool(needs_restart)}}) +
                              "\n"
                        : text);
}

}  // namespace

int run_allow(const std::vector<std::string>& words) {
  std::string settings_file;
  bool as_json = false;
  std::array<std::vector<std::string>, kGrantKinds.size()> values;
  Syntax syntax{"cordon allow",
                "SERVER",
                "Adds grants to the user's profile for a server.",
                "cordon allow filesystem --write ~/notes --host api.example.com",
                {},
                false,
                1};
  for (size_t i = 0; i < values.size(); ++i) {
    const GrantKind& kind = kGrantKinds[i];
    syntax.options.push_back({std::string(kind.flag), std::string(kind.value_name),
                              "Add to " + std::string(kind.key), &values[i]});
  }
  syntax.options.push_back({"-s,--settings", "FILE", "Change this settings file instead", &settings_file});
  syntax.options.push_back({"--json", "", "Print JSON", &as_json});
  const std::vector<std::string> operands = parse_options(syntax, words);
  if (operands.empty() && settings_file.empty()) throw Error("name the server; see `cordon allow --help`");
  if (!operands.empty()) check_server_name(operands[0]);

  const Folders folders = Folders::find(current_environment());
  Profile grants;
  for (size_t i = 0; i < values.size(); ++i) {
    const GrantKind& kind = kGrantKinds[i];
    for (const std::string& value : values[i]) {
      grants.add(std::string(kind.key), kind.value_name == "PATH" ? anchored(value, folders) : value,
                 std::string(kind.flag));
    }
  }
  if (grants.settings.empty())
    throw Error("give --host, --read, --write, --socket or --env; see `cordon allow --help`");
  const std::string path = settings_file.empty() ? folders.profile_of(operands[0])
                                                 : expand_path(settings_file, folders.working, folders.home);
  const bool is_new = type_at(path) == FileType::missing;
  save_grants(path, grants, settings_file.empty());
  print_result(path, grants, as_json);
  warn_of_stores(grants, folders);
  if (is_new) {
    // A profile under a mistaken name would never be read.
    AuditReader reader(folders.state, operands[0]);
    reader.read([](const LoggedViolation&) {});
    std::cerr << reader.doubt_about_name();
  }
  return 0;
}

}  // namespace cordon
