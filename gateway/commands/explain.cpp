#include <algorithm>
#include <iostream>
#include <utility>

#include "base/error.hpp"
#include "base/json/writer.hpp"
#include "base/search_path.hpp"
#include "gateway/cli/run_options.hpp"
#include "gateway/commands/settings_listing.hpp"
#include "gateway/commands/subcommands.hpp"
#include "gateway/report/remedy.hpp"
#include "profiles/config.hpp"
#include "profiles/keys.hpp"
#include "profiles/variables.hpp"
#include "sandbox/features.hpp"
#include "sandbox/net/gate.hpp"
#include "sandbox/plan/mount_plan.hpp"

namespace cordon {
namespace {

struct Answer {
  std::string act;
  std::string subject;
  bool allowed;
  /// As a violation would name it.
  std::string rule;
  Grant grant = Grant::none;
};

/// The layer of the entry that a rule's label names.
std::string origin_of(const Settings& settings, const std::string& rule) {
  for (const Key& key : profile_keys()) {
    const auto* field_of = std::get_if<Member<std::string>>(&key.member);
    if (field_of == nullptr) continue;
    for (const auto& entry : (*field_of)(settings).entries) {
      if (rule == std::string(key.name) + ": " + entry.value) return entry.origin.label();
    }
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
  const Settings& settings = config.settings;
  for (const Settings::List* list : {&settings.network.allowed_domains, &settings.network.startup_domains}) {
    const std::string key(key_of(settings, *list).name);
    for (const std::string& pattern : list->values()) {
      if (HostPattern::parse(pattern).matches(*to))
        return {"connect", to->text(), true, key + ": " + pattern};
    }
  }
  return {"connect", to->text(), true, ""};
}

void print_answers(const Config& config, const std::vector<Answer>& answers, bool as_json) {
  std::vector<json::Value> objects;
  Remedies remedies(config);
  for (const Answer& answer : answers) {
    const std::string remedy =
        remedies.command_for(remedies.grants_for({{}, "open", answer.subject, answer.rule, answer.grant}));
    const std::string origin = origin_of(config.settings, answer.rule);
    objects.push_back(json::object({{"act", answer.act},
                                    {"subject", answer.subject},
                                    {"allowed", answer.allowed},
                                    {"rule", answer.rule},
                                    {"layer", json::unless_empty(origin)},
                                    {"remedy", json::unless_empty(remedy)}}));
    if (as_json) continue;
    std::cout << answer.act << " " << answer.subject << ": " << (answer.allowed ? "allowed" : "denied")
              << " (" << answer.rule << (origin.empty() ? "" : ", from " + origin) << ")\n";
    if (!remedy.empty()) std::cout << "  To allow it: " << remedy << "\n";
  }
  if (as_json)
    std::cout << json::object({{"server", config.server}, {"answers", json::array(objects)}}).text() << "\n";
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
  const Config config = configure(command.choice, command.words, current_environment());
  require_no_container(config.invocation);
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
  answers.empty() ? print_settings(config, notices, as_json) : print_answers(config, answers, as_json);
  return 0;
}

}  // namespace cordon
