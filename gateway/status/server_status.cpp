#include "gateway/status/server_status.hpp"

#include <algorithm>
#include <chrono>

#include "base/error.hpp"
#include "base/shell.hpp"
#include "gateway/pins/pin_file.hpp"
#include "gateway/report/audit_log.hpp"
#include "gateway/report/refusal_history.hpp"
#include "gateway/status/processes.hpp"
#include "gateway/wrap/server_names.hpp"
#include "profiles/ways_out.hpp"

namespace cordon {
namespace {

using State = ConfiguredServer::State;

std::vector<mcp::Record> recent_refusals(const std::vector<LoggedViolation>& history, const Config& config,
                                         const Folders& folders) {
  const std::string since =
      timestamp(std::time(nullptr) - std::chrono::seconds(std::chrono::days(7)).count());
  const Settlement settlement(&config, folders);
  std::vector<mcp::Record> records;
  for (const LoggedViolation& logged : history) {
    if (logged.record.time >= since && !logged.record.rule.starts_with("tools.pin") &&
        settlement.of(logged).empty())
      records.push_back(logged.record);
  }
  std::ranges::stable_sort(records, std::greater(), &mcp::Record::time);
  return records;
}

void add_policy(ServerStatus& status, const Config& config, const EntryLaunch& launch,
                const Folders& folders) {
  status.secrets = status.access.emplace(Access::of(config)).secrets;
  std::ranges::copy_if(config.withheld, std::back_inserter(status.withheld),
                       [&](const std::string& name) { return launch.variables.contains(name); });
  status.warnings = warnings_about_grants(config);
  for (const std::string& weakening : config.weakenings) {
    if (!config.project_policy || weakening != config.project_policy->lapse())
      status.warnings.push_back(weakening);
  }
  const std::string scope = ScriptNames::scope_of(status.server.place, status.server.project);
  if (const auto rival = ScriptNames(folders).rival_for(config.server, config.invocation, scope);
      rival && config.invocation.is_named_by_place)
    status.warnings.push_back("it shares its name, and so your grants and its data, with a server of " +
                              short_path(*rival, folders));
  try {
    for (const auto& [key, change] : PinFile::load(folders.pins_of(config.server)).changed)
      status.changed_pins.push_back(PinSubject::from_key(key).label());
  } catch (const Error& error) {
    status.warnings.emplace_back(error.what());
  }
}

bool awaits_trust(const ServerStatus& status) {
  const auto& config = status.server.config;
  return config && config->project_policy && config->project_policy->trust() != ProjectPolicy::Trust::trusted;
}

std::string operand_for(const ServerStatus& status) {
  const std::string& name = status.server.config ? status.server.config->server : status.server.entry_name;
  return (name.starts_with('-') ? "-- " : "") + shell::quote(name);
}

}  // namespace

Status Status::gather(const Folders& folders) {
  ConfiguredServers configured = ConfiguredServers::find(folders);
  Status all{.servers = {}, .errors = std::move(configured.errors)};
  AuditReader reader(folders.state, "");
  auto history = read_history(reader);
  const Processes processes;
  std::map<std::pair<Isolation, bool>, Backend::Description> backends;
  for (ConfiguredServer& server : configured.servers) {
    ServerStatus status{.server = std::move(server)};
    const auto& [config, launch] = std::tie(status.server.config, status.server.launch);
    status.processes = processes.running(status.server);
    if (launch) status.secrets = secrets_among(launch->variables);
    if (config && launch) {
      add_policy(status, *config, *launch, folders);
      const Policy& policy = config->policy;
      Backend::Description& backend = backends[{policy.isolation, policy.enable_weaker_nested_sandbox}];
      if (backend.name.empty()) backend = select_backend(policy)->describe();
      status.backend = backend;
      status.refusals = recent_refusals(history[config->server], *config, folders);
    }
    all.servers.push_back(std::move(status));
  }
  for (ServerStatus& status : all.servers) {
    status.unconfined_processes = processes.running_unconfined(status.server);
    for (const ServerStatus& other : all.servers)
      std::erase_if(status.unconfined_processes,
                    [&](pid_t pid) { return std::ranges::count(other.processes, pid) > 0; });
  }
  return all;
}

std::pair<std::string, std::string> Status::next_step() const {
  const ServerStatus* found = nullptr;
  const auto finds = [&](const auto& test) {
    const auto server = std::ranges::find_if(servers, test);
    found = server == servers.end() ? nullptr : &*server;
    return found != nullptr;
  };
  const auto is_in = [](State state) {
    return [state](const ServerStatus& status) { return status.server.state == state; };
  };
  if (finds(is_in(State::unwrapped)))
    return {"cordon wrap --all", "confines the servers that Cordon is not in front of"};
  if (finds([](const ServerStatus& status) { return !status.unconfined_processes.empty(); }))
    return {"cordon status", "checks again, once you have restarted the client"};
  if (!errors.empty()) return {"cordon status", "checks again, once you have mended what could not be read"};
  if (finds(is_in(State::broken)))
    return {"cordon explain " + operand_for(*found), "says why it cannot start"};
  if (finds(awaits_trust)) return {"cordon trust", "shows the project's policy"};
  if (finds([](const ServerStatus& status) { return !status.changed_pins.empty(); }))
    return {"cordon pins diff " + operand_for(*found), "shows how its tools have changed"};
  if (finds([](const ServerStatus& status) { return !status.refusals.empty(); }))
    return {"cordon violations " + operand_for(*found), "shows what it was refused"};
  if (finds([](const ServerStatus& status) { return status.access && !status.access->has_private_home; }))
    return {"cordon wrap --all", "gives each server a home of its own, and hides yours"};
  if (finds(is_in(State::confined)))
    return {"cordon explain " + operand_for(*found), "shows a server's rules"};
  return {"cordon wrap FILE", "confines the servers in a config that is not listed"};
}

}  // namespace cordon
