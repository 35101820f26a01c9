#include <algorithm>
#include <iostream>
#include <utility>

#include "base/error.hpp"
#include "base/search_path.hpp"
#include "gateway/cli/run_options.hpp"
#include "gateway/commands/subcommands.hpp"
#include "gateway/io/json_output.hpp"
#include "gateway/launch/registry/registries.hpp"
#include "gateway/report/remedy.hpp"
#include "profiles/config.hpp"
#include "profiles/keys.hpp"
#include "sandbox/features.hpp"
#include "sandbox/net/gate.hpp"
#include "sandbox/plan/mount_plan.hpp"
#include "sandbox/policy/protected_names.hpp"

namespace cordon {
namespace {

constexpr const char* kProtected = "protected names";

struct Answer {
  std::string act;
  std::string subject;
  bool allowed;
  /// As a violation would name it.
  std::string rule;
  Grant grant = Grant::none;
};

/// The settings that count: all entries of a list, and the last of a scalar.
std::vector<Setting> rules_in_force(const Config& config) {
  std::vector<Setting> rules;
  for (Setting setting : config.profile.settings) {
    const Key::Shape shape = find_key(setting.key)->shape;
    if (shape == Key::Shape::text_or_list || setting.key == "description" || setting.key == "$schema")
      continue;
    const bool is_list = shape == Key::Shape::list || shape == Key::Shape::path_list ||
                         shape == Key::Shape::number_list || shape == Key::Shape::list_map;
    if (!is_list)
      std::erase_if(rules,
                    [&](const Setting& old) { return old.key == setting.key && old.name == setting.name; });
    if (setting.key.starts_with("network.parentProxy.http"))
      setting.value = ProxyServer::parse(setting.value).location.text();
    // A user's own values may be secrets.
    if (setting.key == "env.set" && setting.origin.starts_with('/')) setting.value = "...";
    rules.push_back(std::move(setting));
  }
  std::stable_sort(rules.begin(), rules.end(),
                   [](const Setting& a, const Setting& b) { return find_key(a.key) < find_key(b.key); });
  for (const ProtectedName& name : protected_names()) {
    const bool is_listed = std::ranges::any_of(
        rules, [&](const Setting& rule) { return rule.key == kProtected && rule.value == name.name; });
    const auto lifts = [&](const std::string& entry) { return entry_lifts(entry, name); };
    if (!is_listed && std::ranges::none_of(config.policy.filesystem.allow_protected, lifts))
      rules.push_back({kProtected, std::string(name.name), "Cordon itself"});
  }
  return rules;
}

std::string origin_of(const Profile& profile, const std::string& rule) {
  for (const Setting& setting : profile.settings) {
    if (rule == setting.key + ": " + setting.value) return setting.origin;
  }
  return {};
}

std::string first_match(const std::vector<FileRule>& rules, const std::string& path,
                        const std::string& otherwise) {
  const auto found = std::find_if(rules.begin(), rules.end(),
                                  [&](const auto& rule) { return rule.pattern.match(components_of(path)); });
  return found == rules.end() ? otherwise : found->label;
}

std::vector<Answer> answer_path(const Config& config, const Survey& survey, const std::string& written) {
  const Trace trace = trace_path(expand_path(written, config.folders.working, config.folders.home));
  const std::string& path = trace.real;
  const FileRules& rules = survey.rules;
  const auto hidden = rules.hidden_by(components_of(path));
  const std::vector<MountStep> mounts = MountPlanner(survey, {}).plan();
  const auto holder = std::find_if(mounts.rbegin(), mounts.rend(),
                                   [&](const auto& step) { return is_within(path, step.path); });
  using enum MountStep::Kind;
  if (!hidden && holder->kind == device)
    return {{"read", path, true, "a standard device"}, {"write", path, true, "a standard device"}};
  if (!hidden && holder->kind != read_only && holder->kind != writable) {
    const std::string rule = "the sandbox has its own " + holder->path + ", and does not see the host's";
    return {{"read", path, false, rule}, {"write", path, false, rule}};
  }
  const auto refusal =
      rules.refuse_write(path, trace.type == FileType::folder ? FileType::folder : FileType::other);
  const Answer read =
      hidden ? Answer{"read", path, false, hidden->rule->label, Grant::read}
             : Answer{"read", path, true,
                      first_match(rules.allow_read, path, "no filesystem.denyRead rule applies")};
  if (refusal) return {read, {"write", path, false, refusal->rule, refusal->grant}};
  return {read, {"write", path, true, first_match(rules.allow_write, path, "a private folder")}};
}

Answer answer_host(const Config& config, const std::string& written) {
  const std::string in_url = host_in_url(written);
  const auto to = Destination::parse(in_url.empty() ? written : in_url, 443);
  if (!to) throw Error("--host takes a host, host:port or a URL");
  if (const auto refusal = refuse_destination(config.policy.network, *to))
    return {"connect", to->text(), false, refusal->rule, refusal->grant};
  for (const std::string key : {"network.allowedDomains", "network.startupDomains"}) {
    for (const std::string& pattern : config.profile.list(key)) {
      if (HostPattern::parse(pattern).matches(*to))
        return {"connect", to->text(), true, key + ": " + pattern};
    }
  }
  return {"connect", to->text(), true, ""};
}

void print_answers(const Config& config, const std::vector<Answer>& answers, bool as_json) {
  std::vector<std::string> objects;
  Remedies remedies(config);
  for (const Answer& answer : answers) {
    const std::string remedy =
        remedies.command_for(remedies.grants_for({{}, "open", answer.subject, answer.rule, answer.grant}));
    const std::string origin = origin_of(config.profile, answer.rule);
    objects.push_back(json_object({{"act", mcp::quote(answer.act)},
                                   {"subject", mcp::quote(answer.subject)},
                                   {"allowed", json_bool(answer.allowed)},
                                   {"rule", mcp::quote(answer.rule)},
                                   {"layer", json_unless_empty(origin)},
                                   {"remedy", json_unless_empty(remedy)}}));
    if (as_json) continue;
    std::cout << answer.act << " " << answer.subject << ": " << (answer.allowed ? "allowed" : "denied")
              << " (" << answer.rule << (origin.empty() ? "" : ", from " + origin) << ")\n";
    if (!remedy.empty()) std::cout << "  To allow it: " << remedy << "\n";
  }
  if (as_json)
    std::cout << json_object({{"server", mcp::quote(config.server)}, {"answers", json_array(objects)}})
              << "\n";
}

void print_policy(const Config& config, const std::vector<std::string>& notices, bool as_json) {
  const std::string own_profile = config.users_file();
  std::vector<std::string> objects;
  std::string text = "Server: " + config.server + "\nYour grants go to: " + own_profile + "\n";
  std::string heading;
  for (const Setting& rule : rules_in_force(config)) {
    objects.push_back(json_object({{"key", mcp::quote(rule.key)},
                                   {"name", json_unless_empty(rule.name)},
                                   {"value", mcp::quote(rule.value)},
                                   {"layer", mcp::quote(rule.origin)}}));
    if (const std::string next = rule.key + ", from " + rule.origin; std::exchange(heading, next) != next)
      text += "\n" + heading + "\n";
    text += "  " + (rule.name.empty() ? "" : rule.name + ": ") + rule.value + "\n";
  }
  if (!config.withheld.empty())
    text += "\nWithheld from this environment: " + join(config.withheld, ", ") + "\n";
  for (const std::string& notice : notices) text += "\nNote: " + notice + "\n";
  if (as_json) {
    text = json_object({{"server", mcp::quote(config.server)},
                        {"profileFile", mcp::quote(own_profile)},
                        {"rules", json_array(objects)},
                        {"withheld", json_strings(config.withheld)},
                        {"notices", json_strings(notices)}}) +
           "\n";
  }
  std::cout << text;
}

}  // namespace

int run_explain(const std::vector<std::string>& words) {
  PolicyOptions command;
  std::vector<std::string> paths;
  std::vector<std::string> hosts;
  bool as_json = false;
  bool ignored = false;
  Syntax syntax{"cordon explain",
                "[--] COMMAND [ARG...]",
                "Prints the policy that a command would run under, and the layer of each rule.",
                "cordon explain --path ~/.ssh npx -y @modelcontextprotocol/server-memory",
                command.options(),
                true};
  syntax.options.insert(syntax.options.end(),
                        {{"--path", "PATH", "Answer for this path only", &paths},
                         {"--host", "HOST[:PORT]", "Answer for this host only (port 443 by default)", &hosts},
                         {"--mcp,--raw", "", "No effect: the policy never depends on the mode", &ignored},
                         {"--json", "", "Print JSON", &as_json}});
  command.finish(parse_options(syntax, words), syntax.name);
  const Config config = configure(command.choice, command.words, current_environment(), find_registries);
  refuse_container(config.invocation);
  if (!find_program(command.words.front(), value_of(config.environment, "PATH", kDefaultSearchPath),
                    config.folders.working)) {
    std::cerr << "[cordon] there is no program " << command.words.front()
              << "; `explain` takes what follows `cordon` in the client's config, not a server's name\n";
  }
  const KernelFeatures features = probe_kernel(config.policy.enable_weaker_nested_sandbox);
  const Survey survey = survey_host(config.policy, {{command.words.front()},
                                                    value_of(config.environment, "PATH", kDefaultSearchPath),
                                                    features.brokered()});

  std::vector<Answer> answers;
  for (const std::string& path : paths) {
    const std::vector<Answer> both = answer_path(config, survey, path);
    answers.insert(answers.end(), both.begin(), both.end());
  }
  for (const std::string& host : hosts) answers.push_back(answer_host(config, host));
  std::vector<std::string> notices = config.notices;
  notices.insert(notices.end(), survey.notices.begin(), survey.notices.end());
  if (!features.brokered())
    notices.push_back("the broker cannot run here, because " + features.why_no_broker);
  answers.empty() ? print_policy(config, notices, as_json) : print_answers(config, answers, as_json);
  return 0;
}

}  // namespace cordon
