#include <algorithm>
#include <iostream>
#include <set>

#include "base/json/writer.hpp"
#include "base/shell.hpp"
#include "base/trace.hpp"
#include "gateway/commands/grant_command.hpp"
#include "gateway/commands/subcommands.hpp"
#include "gateway/report/refusal_history.hpp"
#include "profiles/json_edit.hpp"
#include "profiles/sensitive_paths.hpp"
#include "profiles/ways_out.hpp"

namespace cordon {
namespace {

void warn_of_risks(const ProfileGrants& grants, const Folders& folders) {
  const SensitivePaths sensitive(folders);
  std::set<std::string> warned;
  for (const ProfileGrant& grant : grants) {
    const auto& [kind, path] = grant;
    if (kind == GrantKind::read && warned.insert(path).second &&
        sensitive.is_in_store(trace_path(expand_path(path, folders.working, folders.home)).real))
      std::cerr << "[cordon] " << path << " holds credentials, which the server can now read\n";
    if (const auto warning = check_stays_inside(grant, folders)) std::cerr << "[cordon] " << *warning << "\n";
  }
}

void say_what_stays_refused(const GrantCommand& command) {
  const std::vector<std::optional<Verdict>> verdicts = command.verdicts();
  for (size_t i = 0; i < verdicts.size(); ++i) {
    const std::optional<Verdict>& verdict = verdicts[i];
    if (!verdict || verdict->allowed) continue;
    const std::string& value = command.grants[i].value;
    const bool is_hidden =
        verdict->grant == Grant::read_and_write || verdict->grant == Grant::read_and_write_folder;
    std::cerr << "[cordon] " << value << " is still refused (" << verdict->rule << ")"
              << (is_hidden ? ", because it is hidden. Add --read " + shell::quote(value) : "") << "\n";
  }
}

/// A list of hosts replaces the default, and a grant must take nothing away.
void keep_default_hosts(GrantCommand& command) try {
  if (command.secrets.empty() || command.is_for_project) return;
  const Settings::Secrets known =
      config_for_name(command.server, command.settings_file, current_environment()).settings.secrets;
  for (const SecretOption& secret : std::vector(command.secrets)) {
    const auto replaces_default = [&](const auto& host) {
      return host.name == secret.name && host.origin.layer != Origin::Layer::shipped;
    };
    if (secret.host != kDefaultHosts && known.names.origin_of(secret.name) != nullptr &&
        std::ranges::none_of(known.hosts.entries, replaces_default))
      command.secrets.push_back({secret.name, std::string(kDefaultHosts)});
  }
} catch (const Error&) {
  // A broken layer is named after the edit.
}

void print_saved_grants(const GrantCommand& command, const Changes& lifted) {
  const bool needs_restart = !command.secrets.empty() ||
                             std::ranges::count(command.grants, GrantKind::variable, &ProfileGrant::kind) > 0;
  Changes added;
  for (const ProfileGrant& grant : command.grants)
    added.push_back({std::string(grant.option().key().name), grant.value});
  for (const SecretOption& secret : command.secrets) added.push_back({secret.key(), secret.host});
  if (command.as_json) {
    std::cout << json::object({{"file", command.path},
                               {"grants", to_json(added)},
                               {"removed", to_json(lifted)},
                               {"needsRestart", needs_restart}})
                     .text()
              << "\n";
    return;
  }
  std::cout
      << to_text(command.path + " now has", added) << to_text("and no longer", lifted)
      << (command.is_for_project ? kNeedsTrust
          : needs_restart
              ? "For a variable or a secret, Cordon restarts a running server when no call is in flight.\n"
              : "A running server has it from its next call.\n");
}

}  // namespace

int run_allow(const std::vector<std::string>& words) {
  GrantCommand command({.name = "cordon allow",
                        .summary = "Adds grants to the user's profile for a server.",
                        .example = "cordon allow filesystem --write ~/notes --host api.example.com",
                        .action = "Add to"},
                       words);
  keep_default_hosts(command);
  Changes lifted;
  command.edit([&](std::string bytes) {
    lifted.clear();
    for (const ProfileGrant& grant : command.grants) {
      // These two denials would win over the grant. `cordon revoke` may have added them.
      if (grant.kind != GrantKind::host && grant.kind != GrantKind::write) continue;
      const Key& denials = *grant.option().denial_key();
      const std::string before = std::exchange(bytes, command.without(bytes, denials, grant));
      if (before != bytes) lifted.push_back({std::string(denials.name), grant.value});
    }
    for (const SecretOption& secret : command.secrets)
      bytes = with_list_entries(JsonDocument(bytes, command.path), secret.key(), {secret.host});
    return with_grants(std::move(bytes), command.path, command.grants);
  });
  print_saved_grants(command, lifted);
  warn_of_risks(command.grants, command.folders);
  say_what_stays_refused(command);
  command.warn_unless_in_force();
  return 0;
}

}  // namespace cordon
