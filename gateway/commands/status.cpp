#include <algorithm>
#include <iostream>

#include "base/json/writer.hpp"
#include "base/printable.hpp"
#include "base/text.hpp"
#include "gateway/cli/options.hpp"
#include "gateway/cli/terminal.hpp"
#include "gateway/commands/subcommands.hpp"
#include "gateway/status/named_server.hpp"
#include "gateway/status/server_status.hpp"
#include "profiles/moved_folders.hpp"

namespace cordon {
namespace {

using State = ConfiguredServer::State;

constexpr size_t kIndent = 4;
constexpr size_t kListWidth = 34;

std::string list_of(std::vector<std::string> names) {
  for (std::string& name : names) name = printable(name);
  return abridged(names, kListWidth);
}

std::string_view trust_word(const Config& config) {
  if (!config.project_policy) return {};
  using enum ProjectPolicy::Trust;
  const auto trust = config.project_policy->trust();
  return trust == trusted ? "trusted" : trust == changed ? "changed" : "untrusted";
}

std::string detail(std::string_view text) {
  return wrapped(std::string(kIndent, ' '), kIndent, text);
}

std::string alert(std::string_view text) {
  return wrapped(std::string(kIndent, ' ') + styled(Style::attention, "!") + " ", kIndent + 2, text);
}

std::string headline_of(const ServerStatus& status, size_t name_width) {
  const ConfiguredServer& server = status.server;
  std::string name = abridged({printable(server.entry_name)}, name_width);
  name.resize(std::max(name_width, name.size()), ' ');
  const auto [style, word] = server.state == State::confined ? std::pair(Style::good, "confined")
                             : server.state == State::remote ? std::pair(Style::faint, "remote")
                             : server.state == State::broken ? std::pair(Style::bad, "cannot start")
                                                             : std::pair(Style::bad, "NOT CONFINED");
  std::string rest = !status.processes.empty() ? ", running"
                     : server.is_disabled      ? ", disabled"
                     : server.launch           ? ", not running"
                                               : "";
  if (server.state == State::confined && !status.backend.name.empty())
    rest.insert(0, " by " + status.backend.name);
  if (server.state == State::remote) rest += ": no process here to confine";
  if (!status.secrets.empty()) rest += "; has " + list_of(status.secrets);
  if (status.access && !status.access->masked.empty())
    rest += "; has a placeholder for " + list_of(status.access->masked);
  const size_t indent = name_width + 4;
  std::string lines = wrapped("  " + styled(Style::heading, name) + "  ", indent, word + rest);
  return lines.replace(lines.find(word, 2 + styled(Style::heading, name).size()),
                       std::string_view(word).size(), styled(style, word));
}

std::string text_of(const ServerStatus& status, size_t name_width) {
  const ConfiguredServer& server = status.server;
  std::string text = headline_of(status, name_width);
  if (server.state == State::remote) return text;
  if (!status.access || !server.config)
    return text + detail(printable(server.reason) +
                         (server.state == State::unwrapped ? ", so it has all of your rights" : ""));
  text += detail(status.access->text(kListWidth));
  if (server.config->server != server.entry_name)
    text += detail("Cordon knows it as " + printable(server.config->server));
  if (const std::string_view trust = trust_word(*server.config); !trust.empty() && trust != "trusted")
    text += alert(trust == "changed" ? "the project's policy has changed since you trusted it"
                                     : "the project's policy is not trusted yet");
  if (!status.unconfined_processes.empty())
    text += alert("its command also runs without Cordon, as process " +
                  std::to_string(status.unconfined_processes[0]) + "; restart it in the client");
  if (!status.withheld.empty())
    text += alert("withheld, although its entry sets it: " + list_of(status.withheld));
  if (!status.changed_pins.empty())
    text += alert("changed since it was pinned: " + list_of(status.changed_pins));
  if (!status.refusals.empty()) {
    const mcp::Record& last = status.refusals.front();
    text += alert(counted(status.refusals.size(), "refusal") + ", last: " + last.kind + " " +
                  abridged({short_path(last.target, server.config->folders)}, kListWidth + 8));
  }
  for (const std::string& warning : status.warnings) text += alert(printable(warning));
  return text;
}

std::string text_of(const Status& status, const Folders& folders) {
  constexpr size_t kMaxNameWidth = 22;
  size_t name_width = 0;
  for (const ServerStatus& server : status.servers)
    name_width = std::min(std::max(name_width, printable(server.server.entry_name).size()), kMaxNameWidth);
  std::string text = status.servers.empty() && status.errors.empty()
                         ? "No MCP server is configured in this project, or for your whole home folder.\n"
                         : "";
  std::string heading;
  for (const ServerStatus& server : status.servers) {
    const ConfiguredServer& entry = server.server;
    const std::string next = std::string(entry.place.client) + ": " + short_path(entry.place.path, folders) +
                             (entry.project.empty() ? "" : ", for " + short_path(entry.project, folders));
    if (std::exchange(heading, next) != next)
      text += styled(Style::faint, wrapped("", 0, printable(heading)));
    text += text_of(server, name_width);
  }
  for (const std::string& error : status.errors)
    text += wrapped(styled(Style::bad, "Not read: "), 10, printable(error));
  const auto [command, purpose] = status.next_step();
  return text + "\nThis " + purpose + ":\n  " + styled(Style::command, printable(command)) + "\n";
}

json::Value json_of(const ServerStatus& status) {
  const ConfiguredServer& server = status.server;
  const auto of_access = [&](std::vector<std::string> Access::*list) {
    return status.access ? json::Value(*status.access.*list) : json::Value();
  };
  std::vector<json::Value> refusals;
  for (const mcp::Record& record : status.refusals) refusals.push_back(json::Value::raw(record.to_json()));
  return json::object({{"name", server.entry_name},
                       {"client", server.place.client},
                       {"file", server.place.path},
                       {"project", json::unless_empty(server.project)},
                       {"server", server.config ? json::Value(server.config->server) : json::Value()},
                       {"confined", server.state == State::confined},
                       {"isolation", json::unless_empty(status.backend.name)},
                       {"reason", json::unless_empty(server.reason)},
                       {"disabled", server.is_disabled},
                       {"running", !status.processes.empty()},
                       {"pids", json::array({status.processes.begin(), status.processes.end()})},
                       {"unconfinedPids", json::array({status.unconfined_processes.begin(),
                                                       status.unconfined_processes.end()})},
                       {"profiles", of_access(&Access::profiles)},
                       {"projectPolicy", json::unless_empty(server.config ? trust_word(*server.config) : "")},
                       {"privateHome", status.access && status.access->has_private_home},
                       {"reads", of_access(&Access::reads)},
                       {"writes", of_access(&Access::writes)},
                       {"hosts", of_access(&Access::hosts)},
                       {"sockets", of_access(&Access::sockets)},
                       {"secrets", status.secrets},
                       {"masked", of_access(&Access::masked)},
                       {"withheld", status.withheld},
                       {"refusals", json::array(refusals)},
                       {"changedPins", status.changed_pins},
                       {"warnings", status.warnings}});
}

}  // namespace

int run_status(const std::vector<std::string>& words) {
  bool as_json = false;
  bool lists_names = false;
  parse_options(
      {.name = "cordon status",
       .operands = "",
       .summary = "Shows each server in the configs of your MCP clients: whether it is confined, "
                  "and what it may do.",
       .example = "cordon status",
       .options = {{"--names", "", "Only list the names that the other subcommands take", &lists_names},
                   {"--json", "", "Print JSON", &as_json}},
       .most_operands = 0},
      words);
  const Folders folders = subcommand_folders();
  if (lists_names) {
    std::vector<std::string> names;
    for (const std::string& name : known_server_names(folders)) names.push_back(printable(name));
    std::cout << (as_json ? json::Value(names).text() : join(names, "\n"))
              << (names.empty() && !as_json ? "" : "\n");
    return 0;
  }
  const Status status = Status::gather(folders);
  if (!as_json) {
    std::cout << text_of(status, folders);
    return 0;
  }
  std::vector<json::Value> servers;
  for (const ServerStatus& server : status.servers) servers.push_back(json_of(server));
  std::cout << json::object({{"servers", json::array(servers)},
                             {"errors", status.errors},
                             {"next", status.next_step().first}})
                   .text()
            << "\n";
  return 0;
}

}  // namespace cordon
