#include "gateway/wrap/summary.hpp"

#include <algorithm>
#include <string_view>

#include "base/json/writer.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "gateway/cli/terminal.hpp"

namespace cordon {
namespace {

using ChangeStatus = EntryChange::Status;

std::string status_word(ChangeStatus status, const std::string& verb) {
  if (status == ChangeStatus::changed) return verb + "ped";
  return status == ChangeStatus::skipped ? "skipped" : "unchanged";
}

/// A project's config is untrusted, and must not send escape sequences to the terminal.
std::string without_controls(std::string text, std::string_view kept = {}) {
  std::ranges::replace_if(
      text, [&](char c) { return static_cast<unsigned char>(c) < ' ' && kept.find(c) == kept.npos; }, '?');
  return text;
}

std::vector<std::string> lines_of(const Forecast& forecast) {
  if (!forecast.problem.empty()) return {"it will not start: " + forecast.problem};
  constexpr size_t kWidth = 40;
  std::vector<std::string> lines{
      (forecast.profiles.empty() ? "no profile" : "profile: " + join(forecast.profiles, ", ")) +
      (forecast.hosts.empty() ? "; no network" : "; may reach " + abridged(forecast.hosts, kWidth))};
  if (!forecast.allowed_entry_hosts.empty())
    lines.push_back("of the hosts in its entry, it may reach " + join(forecast.allowed_entry_hosts, ", "));
  if (forecast.refused_entry_hosts.empty()) return lines;
  lines.push_back("to let it reach the hosts in its entry: cordon allow " + shell::quote(forecast.server));
  for (const std::string& host : forecast.refused_entry_hosts)
    lines.back() += " --host " + shell::quote(host);
  return lines;
}

std::string text_of(const ConfigChange::Server& server, const WrapSummary& summary) {
  const EntryChange& change = server.change;
  const bool is_proposal = summary.is_dry_run && change.status == ChangeStatus::changed;
  const Style style = change.status == ChangeStatus::changed   ? Style::good
                      : change.status == ChangeStatus::skipped ? Style::attention
                                                               : Style::faint;
  std::string line = " " + server.name;
  if (!server.project.empty()) line += " (in " + server.project + ")";
  if (!change.reason.empty()) line += ": " + change.reason;
  std::string text =
      "  " + styled(style, is_proposal ? "would " + summary.verb : status_word(change.status, summary.verb)) +
      without_controls(line) + "\n";
  for (const std::string& note : change.notes) text += "    note: " + without_controls(note) + "\n";
  if (!server.forecast) return text;
  for (const std::string& outlook : lines_of(*server.forecast))
    text += "    " + without_controls(outlook) + "\n";
  return text;
}

std::string heading_of(const ConfigChange& config) {
  const std::string path = styled(Style::heading, without_controls(config.path));
  if (!config.servers.empty()) return path + ":\n";
  return path + (config.has_known_shape ? ": no MCP servers in it\n"
                                        : ": it has no list of servers that Cordon knows\n");
}

json::Value json_of(const Forecast& forecast) {
  if (!forecast.problem.empty()) return json::object({{"problem", forecast.problem}});
  return json::object({{"server", forecast.server},
                       {"profiles", forecast.profiles},
                       {"hosts", forecast.hosts},
                       {"allowedEntryHosts", forecast.allowed_entry_hosts},
                       {"refusedEntryHosts", forecast.refused_entry_hosts}});
}

std::string private_home_advice(const WrapSummary& summary) {
  const auto any_server = [&](auto test) {
    return std::ranges::any_of(summary.configs, [&](const ConfigChange& config) {
      return std::ranges::any_of(config.servers, test, &ConfigChange::Server::change);
    });
  };
  if (summary.private_home == PrivateHomeFlag::add &&
      any_server([](const EntryChange& change) { return change.status == ChangeStatus::changed; })) {
    return "A private home starts empty. To let a server keep using a dotfile or folder of yours:\n"
           "  cordon allow SERVER --write PATH\n";
  }
  if (summary.private_home != PrivateHomeFlag::keep ||
      !any_server([](const EntryChange& change) { return change.lacks_private_home; }))
    return {};
  std::string operands;
  for (const std::string& file : summary.named_files) operands += " " + without_controls(shell::quote(file));
  return "Unless its profile says otherwise, a server can still read most of your files. To hide them:\n"
         "  cordon wrap --private-home" +
         operands + "\n";
}

json::Value json_of(const ConfigChange& config, const WrapSummary& summary) {
  std::vector<json::Value> servers;
  servers.reserve(config.servers.size());
  for (const ConfigChange::Server& server : config.servers) {
    servers.push_back(
        json::object({{"name", server.name},
                      {"line", server.line},
                      {"status", status_word(server.change.status, summary.verb)},
                      {"project", json::unless_empty(server.project)},
                      {"reason", json::unless_empty(server.change.reason)},
                      {"notes", server.change.notes},
                      {"policy", server.forecast ? json_of(*server.forecast) : json::Value()}}));
  }
  return json::object({{"path", config.path},
                       {"changed", config.changes_file()},
                       {"knownShape", config.has_known_shape ? json::Value() : json::Value(false)},
                       {"servers", json::array(servers)},
                       {"diff", summary.is_dry_run ? json::Value(config.diff) : json::Value()}});
}

}  // namespace

std::string WrapSummary::text() const {
  std::string text;
  for (const ConfigChange& config : configs) {
    text += heading_of(config);
    for (const ConfigChange::Server& server : config.servers) text += text_of(server, *this);
    if (is_dry_run) text += without_controls(config.diff, "\t\r\n");
  }
  if (!is_dry_run && std::ranges::any_of(configs, &ConfigChange::changes_file))
    text += "This applies when the client starts its servers again.\n";
  text += private_home_advice(*this);
  return others.empty() ? text : text + others_text() + "\n";
}

std::string WrapSummary::others_text() const {
  std::string text =
      "These home-wide configs change only when named, as in `cordon " + verb + " FILE`, or with --all:";
  for (const std::string& path : others) text += "\n  " + path;
  return text;
}

std::string WrapSummary::json() const {
  std::vector<json::Value> files;
  files.reserve(configs.size());
  for (const ConfigChange& config : configs) files.push_back(json_of(config, *this));
  return json::object({{"dryRun", is_dry_run},
                       {"files", json::array(files)},
                       {"homeWideConfigs", others},
                       {"errors", errors.empty() ? json::Value() : json::Value(errors)}})
             .indented() +
         "\n";
}

}  // namespace cordon
