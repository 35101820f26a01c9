#include <algorithm>
#include <iostream>

#include "base/error.hpp"
#include "base/json/writer.hpp"
#include "base/search_path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "gateway/cli/run_options.hpp"
#include "gateway/cli/terminal.hpp"
#include "gateway/commands/settings_listing.hpp"
#include "gateway/commands/subcommands.hpp"
#include "gateway/report/remedy.hpp"
#include "gateway/status/named_server.hpp"
#include "profiles/config.hpp"
#include "profiles/keys.hpp"
#include "profiles/url_hosts.hpp"
#include "profiles/variables.hpp"
#include "profiles/ways_out.hpp"
#include "sandbox/backend.hpp"

namespace cordon {
namespace {

struct Answer {
  std::string act;
  std::string subject;
  Verdict verdict;
  /// The layer of the entry that decided. Null if none did.
  const Origin* origin = nullptr;
};

const Origin* origin_of(const Settings& settings, const std::optional<RuleSource>& source) {
  if (!source) return nullptr;
  switch (source->kind) {
    case RuleSource::Kind::deny_read:
      return settings.filesystem.deny_read.origin_of(source->entry);
    case RuleSource::Kind::allow_read:
      return settings.filesystem.allow_read.origin_of(source->entry);
    case RuleSource::Kind::allow_write:
      return settings.filesystem.allow_write.origin_of(source->entry);
    case RuleSource::Kind::deny_write:
      return settings.filesystem.deny_write.origin_of(source->entry);
    case RuleSource::Kind::deny_host:
      return settings.network.denied_domains.origin_of(source->entry);
    default:
      return nullptr;
  }
}

Answer answer_host(const Settings& settings, const Preview& preview, const std::string& written) {
  const std::string in_url = host_in_url(written);
  const auto to = Destination::parse(in_url.empty() ? written : in_url, 443);
  if (!to) throw Error("--host takes a host, host:port or a URL");
  Answer answer{.act = "connect", .subject = to->text(), .verdict = preview.check_destination(*to)};
  answer.origin = origin_of(settings, answer.verdict.source);
  if (!answer.verdict.allowed) return answer;
  // The sandbox has one list of allowed hosts, which these two make up.
  for (const Settings::List* list : {&settings.network.allowed_domains, &settings.network.startup_domains}) {
    for (const Entry<std::string>& entry : list->entries) {
      if (!HostPattern::parse(entry.value).matches(*to)) continue;
      answer.verdict.rule = std::string(key_of(settings, *list).name) + ": " + entry.value;
      answer.origin = &entry.origin;
      return answer;
    }
  }
  return answer;
}

void print_answers(const Config& config, const std::vector<Answer>& answers, bool as_json) {
  std::vector<json::Value> objects;
  Remedies remedies(config);
  for (const Answer& answer : answers) {
    const Verdict& verdict = answer.verdict;
    const std::string remedy = remedies.command_for(
        remedies.advice_for({{}, "open", answer.subject, verdict.rule, verdict.grant}).grants);
    const std::string origin = answer.origin != nullptr ? answer.origin->label() : "";
    objects.push_back(json::object({{"act", answer.act},
                                    {"subject", answer.subject},
                                    {"allowed", verdict.allowed},
                                    {"rule", verdict.rule},
                                    {"layer", json::unless_empty(origin)},
                                    {"remedy", json::unless_empty(remedy)}}));
    if (as_json) continue;
    std::cout << answer.act << " " << answer.subject << ": "
              << (verdict.allowed ? styled(Style::good, "allowed") : styled(Style::bad, "denied")) << " ("
              << verdict.rule << (origin.empty() ? "" : ", from " + origin) << ")\n";
    if (!remedy.empty()) std::cout << "  To allow it: " << styled(Style::command, remedy) << "\n";
  }
  if (as_json)
    std::cout << json::object({{"server", config.server}, {"answers", json::array(objects)}}).text() << "\n";
}

/// A server's name may be followed by the options of `explain` itself, as with the other subcommands.
std::vector<std::string> with_options_first(std::vector<std::string> words) {
  constexpr std::string_view kOwnOptions = "--json --all --path --host";
  const auto end_of_options = [&](size_t at) {
    while (at < words.size() && is_one_of(words[at].substr(0, words[at].find('=')), kOwnOptions))
      at += is_one_of(words[at], "--path --host") ? 2 : 1;
    return at;
  };
  const size_t name = end_of_options(0);
  if (name >= words.size() || words[name].starts_with('-') || end_of_options(name + 1) != words.size())
    return {};
  std::rotate(words.begin() + static_cast<std::ptrdiff_t>(name),
              words.begin() + static_cast<std::ptrdiff_t>(name) + 1, words.end());
  return words;
}

/// One word with no option of a launch is a server's name, if there is such a server.
NamedServer choose_server(PolicyOptions& command, const Syntax& syntax,
                          const std::vector<std::string>& words) {
  const std::vector<std::string> reordered = with_options_first(words);
  if (auto named = reordered.empty() ? std::nullopt : find_named_server(reordered.back())) {
    parse_options(syntax, reordered);
    if (is_program(reordered.back()))
      named->notices.push_back("for the program of that name, put -- before it");
    return std::move(*named);
  }
  command.finish(parse_options(syntax, words), syntax.name);
  NamedServer found{
      configure(command.choice, command.words, current_environment()), command.words.front(), {}};
  if (!find_program(found.program, value_of(found.config.environment, "PATH", kDefaultSearchPath),
                    found.config.folders.working))
    warn({"there is no program " + found.program +
          (reordered.empty() ? "" : ", and no such server; `cordon status` lists the servers")});
  return found;
}

}  // namespace

int run_explain(const std::vector<std::string>& words) {
  PolicyOptions command;
  std::vector<std::string> paths;
  std::vector<std::string> hosts;
  bool as_json = false;
  bool lists_all = false;
  bool ignored = false;
  Syntax syntax{
      "cordon explain",
      "SERVER\n       cordon explain [OPTIONS] [--] COMMAND [ARG...]",
      "Prints the policy of a server, or the one that a command would run under, and the layer of each rule.",
      "cordon explain github --path ~/.ssh",
      command.options(),
      true};
  syntax.options.insert(syntax.options.end(),
                        {{"--path", "PATH", "Answer for this path only", &paths},
                         {"--host", "HOST[:PORT]", "Answer for this host only (port 443 by default)", &hosts},
                         {"--mcp,--raw", "", "No effect: the policy never depends on the mode", &ignored},
                         {"--all", "", "List Cordon's standing rules in full", &lists_all},
                         {"--json", "", "Print JSON", &as_json}});
  const auto [config, program, found_notices] = choose_server(command, syntax, words);
  require_no_container(config.invocation);
  const std::unique_ptr<Preview> preview =
      select_backend(config.policy)->preview(config.policy, {{program}, config.environment});

  std::vector<Answer> answers;
  for (const std::string& written : paths) {
    const auto [path, read, write] =
        preview->check_path(expand_path(written, config.folders.working, config.folders.home));
    answers.push_back({"read", path, read, origin_of(config.settings, read.source)});
    answers.push_back({"write", path, write, origin_of(config.settings, write.source)});
  }
  for (const std::string& host : hosts) answers.push_back(answer_host(config.settings, *preview, host));
  std::vector<std::string> notices = found_notices;
  notices.insert(notices.end(), config.weakenings.begin(), config.weakenings.end());
  notices.insert(notices.end(), config.notices.begin(), config.notices.end());
  for (std::string& warning : warnings_about_grants(config)) notices.push_back(std::move(warning));
  for (std::string& notice : preview->notices()) notices.push_back(std::move(notice));
  if (answers.empty()) {
    print_settings(config, notices,
                   as_json     ? ListingForm::json
                   : lists_all ? ListingForm::whole
                               : ListingForm::folded);
  } else {
    print_answers(config, answers, as_json);
    warn(found_notices);
  }
  return 0;
}

}  // namespace cordon
