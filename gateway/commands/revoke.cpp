#include <algorithm>
#include <iostream>

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/json/writer.hpp"
#include "gateway/commands/grant_command.hpp"
#include "gateway/commands/subcommands.hpp"
#include "profiles/json_edit.hpp"
#include "profiles/profile.hpp"

namespace cordon {
namespace {

/// Takes out the grant, and those of paths under it.
std::string without_grant(const std::string& bytes, const GrantCommand& command, const ProfileGrant& grant,
                          Changes& removed) {
  const Key& key = grant.option().key();
  const GrantIndex index({}, command.folders.home);
  return without_list_entries(JsonDocument(bytes, command.path), key.name, [&](const std::string& entry) {
    const bool goes = index.are_same(grant.kind, entry, grant.value) ||
                      (grant.option().takes_path && index.lies_under(grant.kind, entry, grant.value));
    if (goes) removed.push_back({std::string(key.name), entry});
    return goes;
  });
}

/// VAR alone takes the whole entry out. Otherwise an empty list stays, since without one the secret would go
/// to every allowed host.
std::string without_secret(const std::string& bytes, const GrantCommand& command, const SecretOption& secret,
                           Changes& removed) {
  const bool is_whole = secret.host == kDefaultHosts;
  const Change change = is_whole ? Change{"secrets", secret.name} : Change{secret.key(), secret.host};
  std::string edited = without_list_entries(JsonDocument(bytes, command.path), change.key,
                                            [&](const std::string& entry) { return entry == change.value; });
  if (edited == bytes) {
    throw Error(command.path + " has no " + change.value + " in " + change.key +
                "; to narrow the catalog's or the default hosts, list the others there");
  }
  removed.push_back(change);
  return edited;
}

void print_changes(const GrantCommand& command, const Changes& removed, const Changes& added) {
  if (command.as_json) {
    std::cout << json::object(
                     {{"file", command.path}, {"removed", to_json(removed)}, {"denied", to_json(added)}})
                     .text()
              << "\n";
    return;
  }
  const bool has_variable = !command.secrets.empty() ||
                            std::ranges::count(command.grants, GrantKind::variable, &ProfileGrant::kind) > 0;
  std::cout
      << to_text(command.path + " no longer has", removed) << to_text(command.path + " now has", added)
      << (command.is_for_project ? kNeedsTrust
          : has_variable
              ? "For a variable or a secret, Cordon restarts a running server within 5 seconds.\n"
              : "It applies at once, but a running server keeps the files and sockets that it has open.\n");
  const auto is_deniable = [](const ProfileGrant& grant) { return grant.option().denials.has_value(); };
  if (added.empty() && !command.is_for_project && std::ranges::any_of(command.grants, is_deniable))
    std::cout
        << "If the server also has it from its command line or the client's roots, repeat this to deny it.\n";
}

/// A running server drops the user's answers when its profile is written, whether or not that has changed.
void rewrite(const GrantCommand& command) {
  const std::optional<std::string> bytes = read_file(command.path);
  // If this fails, another program has just written it.
  if (bytes) (void)PendingFile(command.path, *bytes, kCommandPatience).commit_if_unchanged(bytes);
}

}  // namespace

int run_revoke(const std::vector<std::string>& words) {
  const GrantCommand command(
      {.name = "cordon revoke",
       .summary =
           "Takes grants out of the user's profile for a server. What another layer grants, it denies.",
       .example = "cordon revoke filesystem --write ~/notes",
       .action = "Take out of"},
      words);
  Changes removed;
  std::vector<bool> was_listed;
  command.edit([&](std::string bytes) {
    removed.clear();
    was_listed.clear();
    for (const ProfileGrant& grant : command.grants) {
      was_listed.push_back(command.without(bytes, grant.option().key(), grant) != bytes);
      const size_t count = removed.size();
      bytes = without_grant(bytes, command, grant, removed);
      if (removed.size() == count && !grant.option().denials) {
        throw Error(command.path + " has no " + grant.value + " in " +
                    std::string(grant.option().key().name) +
                    "; `cordon explain SERVER` shows the entry and the layer that grant it");
      }
    }
    for (const SecretOption& secret : command.secrets)
      bytes = without_secret(bytes, command, secret, removed);
    return bytes;
  });

  // A flag in the client's config, or an answer to a question, may be behind a grant that was not listed.
  Changes added;
  const std::vector<std::optional<Verdict>> verdicts = command.verdicts();
  for (size_t i = 0; i < command.grants.size(); ++i) {
    const ProfileGrant& grant = command.grants[i];
    const Key* denials = grant.option().denial_key();
    if (denials != nullptr &&
        (!was_listed[i] || (!verdicts.empty() && verdicts[i].value_or(Verdict()).allowed)))
      added.push_back({std::string(denials->name), grant.value});
  }
  if (!added.empty()) {
    command.edit([&](std::string bytes) {
      for (const auto& [key, value] : added)
        bytes = with_list_entries(JsonDocument(bytes, command.path), key, {value});
      parse_profile(bytes, {Origin::Layer::file, command.path + " with the new denials"});
      return bytes;
    });
  }
  if (removed.empty()) rewrite(command);
  print_changes(command, removed, added);
  command.warn_unless_in_force();
  if (verdicts.size() != command.grants.size()) return 1;

  // `allowRead` and `env.allow` win over a denial of the same thing.
  int status = 0;
  const std::vector<std::optional<Verdict>> after = added.empty() ? verdicts : command.verdicts();
  for (size_t i = 0; i < after.size(); ++i) {
    const ProfileGrant& grant = command.grants[i];
    if (after[i].value_or(Verdict()).allowed) {
      std::cerr << "[cordon] " << grant.value << " is still allowed, because another layer has it in "
                << grant.option().key().name << " or tools.rights; `cordon explain SERVER` shows which\n";
      status = 1;
    } else if (!was_listed[i] && (grant.kind == GrantKind::read || grant.kind == GrantKind::variable)) {
      std::cerr << "[cordon] if the client's config gives "
                << (grant.kind == GrantKind::read ? "--allow-read " : "--env ") << grant.value
                << ", that still wins; take it out there\n";
    }
  }
  return status;
}

}  // namespace cordon
