#include "gateway/commands/grant_command.hpp"

#include <algorithm>
#include <iostream>
#include <map>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "gateway/cli/options.hpp"
#include "gateway/report/refusal_history.hpp"
#include "profiles/json_edit.hpp"
#include "sandbox/policy/path_pattern.hpp"

namespace cordon {
namespace {

std::optional<Verdict> verdict_on(const ProfileGrant& grant, const Config& config, const Preview& preview) {
  const auto& [kind, value] = grant;
  if (contains(value, "${") ||
      has_wildcard(value.substr(kind == GrantKind::host && value.starts_with('[') ? 1 : 0)))
    return std::nullopt;
  if (kind == GrantKind::variable)
    return Verdict{.allowed = config.environment.contains(value) ||
                              std::ranges::any_of(
                                  config.secrets,
                                  [&](const SecretRule& rule) { return rule.secret.name == grant.value; }),
                   .rule = "env.allow"};
  if (kind == GrantKind::host) {
    const auto to = Destination::parse(value, 443);
    return to ? std::optional(preview.check_destination(*to)) : std::nullopt;
  }
  if (kind != GrantKind::read && kind != GrantKind::write) return std::nullopt;
  const auto verdicts = preview.check_path(expand_path(value, config.folders.working, config.folders.home));
  return kind == GrantKind::read ? verdicts.read : verdicts.write;
}

}  // namespace

json::Value to_json(const Changes& changes) {
  std::vector<json::Value> objects;
  for (const auto& [key, value] : changes) objects.push_back(json::object({{"key", key}, {"value", value}}));
  return json::array(objects);
}

std::string to_text(const std::string& heading, const Changes& changes) {
  std::string text = changes.empty() ? "" : heading + "\n";
  for (const auto& [key, value] : changes)
    text.append("  ").append(key).append(": ").append(value).append("\n");
  return text;
}

GrantCommand::GrantCommand(const Help& help, const std::vector<std::string>& words) {
  std::map<GrantKind, std::vector<std::string>> values;
  Syntax syntax{.name = help.name,
                .operands = "SERVER",
                .summary = help.summary,
                .example = help.example,
                .options = {},
                .most_operands = 1};
  for (const GrantOption& option : kGrantOptions) {
    syntax.options.push_back({std::string(option.flag), std::string(option.value_name),
                              help.action + " " + std::string(option.key().name), &values[option.kind]});
  }
  std::vector<std::string> secret_texts;
  syntax.options.push_back({"--secret", "VAR=HOST", help.action + " secrets.VAR.hosts", &secret_texts});
  for (Option& option : options()) syntax.options.push_back(std::move(option));
  const std::vector<std::string> operands = parse_options(syntax, words);
  const std::string see_help = "; see `" + help.name + " --help`";
  choose(operands.empty() ? "" : operands[0], see_help);
  for (const GrantOption& option : kGrantOptions) {
    for (const std::string& value : values[option.kind]) {
      grants.push_back({option.kind, option.takes_path ? stored_path(value) : value});
      grants.back().require_valid(option.flag);
    }
  }
  for (const std::string& text : secret_texts) secrets.push_back(SecretOption::parse(text));
  if (grants.empty() && secrets.empty())
    throw Error("give --host, --read, --write, --socket, --env, --secret, --publish or --tool" + see_help);
}

std::string GrantCommand::without(const std::string& bytes, const Key& key, const ProfileGrant& grant) const {
  const GrantIndex index({}, folders.home);
  return without_list_entries(JsonDocument(bytes, path), key.name, [&](const std::string& entry) {
    return index.are_same(grant.kind, entry, grant.value);
  });
}

std::vector<std::optional<Verdict>> GrantCommand::verdicts() const {
  if (!project.empty()) return std::vector<std::optional<Verdict>>(grants.size());  // It is not trusted yet.
  Environment environment = current_environment();
  for (const auto& [kind, name] : grants) {
    if (kind == GrantKind::variable) environment.try_emplace(name, "x");
  }
  std::vector<std::optional<Verdict>> found;
  try {
    Config config = config_for_name(server, settings_file, environment);
    // What one tool may do counts as allowed.
    config.policy.filesystem.suspended = {};
    for (HostPattern& host : host_patterns(config.settings.tools.rights.allowed_domains))
      config.policy.network.hosts.allowed.push_back(std::move(host));
    const auto preview =
        select_backend(config.policy)->preview(config.policy, {{"/bin/sh"}, config.environment});
    for (const ProfileGrant& grant : grants) found.push_back(verdict_on(grant, config, *preview));
  } catch (const Error& error) {
    std::cerr << "[cordon] " << error.what()
              << "; until that is mended, a running server keeps its old rules\n";
    found.clear();
  }
  return found;
}

}  // namespace cordon
