#include "gateway/cli/run_options.hpp"

#include <array>
#include <climits>

#include "base/error.hpp"
#include "base/search_path.hpp"
#include "base/text.hpp"
#include "gateway/commands/subcommands.hpp"
#include "profiles/grants.hpp"
#include "profiles/keys.hpp"
#include "profiles/secret_rules.hpp"
#include "profiles/shell_string.hpp"

namespace cordon {
namespace {

struct GrantFlag {
  GrantKind kind;
  const char* name;
  const char* value_name;
  const char* help;
};

constexpr auto kGrantFlags = std::to_array<GrantFlag>({
    {GrantKind::host, "--allow-host", "HOST", "Allow connections to a host"},
    {GrantKind::read, "--allow-read", "PATH", "Reopen a hidden path"},
    {GrantKind::write, "--allow-write", "PATH", "Allow writes under a path"},
    {GrantKind::variable, "--env", "VAR", "Pass a variable that would be withheld"},
    {GrantKind::port, "--publish", "PORT", "Forward this port of localhost into the sandbox"},
});

bool is_shell_string(const std::string& word) {
  return word.find_first_of(" \t\n|&;<>()$`\\\"'*?[#~=") != npos && !is_program(word);
}

void require_no_mistyped_subcommand(const std::string& word) {
  const std::string meant(word.starts_with('-') || contains(word, "/") ? "" : nearest_subcommand(word));
  if (!meant.empty() && !is_program(word)) {
    throw Error(word + " is not found as a program or a subcommand; did you mean `cordon " + meant + "`?",
                kStatusNotFound);
  }
}

}  // namespace

bool is_program(const std::string& word) {
  return find_program(word, value_of(current_environment(), "PATH", kDefaultSearchPath), ".").has_value();
}

std::vector<Option> PolicyOptions::options() {
  std::vector<Option> all{
      {"--profile", "NAME|FILE", "Use this profile, not the one for the package", &choice.profile},
      {"-s,--settings", "FILE", "Use this file and the flags, and nothing else", &choice.settings_file},
      {"--name", "NAME", "The server's name, for its profile and reports", &choice.name},
      {"--private-home", "", "Give it a home of its own, and hide yours", &private_home_},
      {"--ask", "", "Ask in the client about a host or file that would be refused", &asks_},
      {"--isolation", "BACKEND", "auto, namespaces or landlock", &isolation_},
  };
  for (const GrantFlag& flag : kGrantFlags)
    all.push_back({flag.name, flag.value_name, flag.help, &granted_[flag.kind]});
  all.push_back(
      {"--secret", "VAR=HOST", "Give it a placeholder, and that host the variable's value", &secrets_});
  all.push_back({"-c", "STRING", "Run a shell command string", &choice.shell_string});
  return all;
}

void PolicyOptions::finish(const std::vector<std::string>& operands, const std::string& program) {
  for (const GrantFlag& flag : kGrantFlags) {
    for (const std::string& value : granted_[flag.kind]) {
      const ProfileGrant grant{flag.kind, value};
      grant.require_valid(flag.name);
      grant.add_to(choice.flags, {Origin::Layer::option, flag.name});
    }
  }
  for (const std::string& text : secrets_)
    SecretOption::parse(text).add_to(choice.flags, {Origin::Layer::option, "--secret"});
  if (private_home_) {
    choice.flags.add(choice.flags.filesystem.private_home,
                     {.value = true, .origin = {Origin::Layer::option, "--private-home"}});
  }

  if (!isolation_.empty()) {
    try {
      find_key("isolation")
          ->add_text(choice.flags, {.value = isolation_, .origin = {Origin::Layer::option, "--isolation"}});
    } catch (const Error& error) {
      throw Error(std::string("--isolation: ") + error.what());
    }
  }
  if (asks_) {
    for (Settings::Flag* key : {&choice.flags.network.ask, &choice.flags.filesystem.ask})
      choice.flags.add(*key, {.value = true, .origin = {Origin::Layer::option, "--ask"}});
  }
  if (!choice.shell_string.empty() && !operands.empty())
    throw Error("-c takes one string; put the whole command in quotes");
  if (choice.shell_string.empty() && operands.empty())
    throw Error("no command to run; see `" + program + " --help`");
  if (operands.size() == 1 && is_shell_string(operands[0])) choice.shell_string = operands[0];
  if (choice.shell_string.empty()) {
    words = operands;
    // Some clients expand "~" in an entry's command, and not in the arguments, where `cordon wrap` moves it.
    if (words[0].starts_with("~/")) words[0].replace(0, 1, value_of(current_environment(), "HOME", "~"));
    arguments = words;
    return;
  }
  // srt runs strings with bash. Without --norc, bash reads ~/.bashrc when its input is a socket.
  arguments = is_executable_file("/bin/bash")
                  ? std::vector<std::string>{"/bin/bash", "--norc", "-c", choice.shell_string}
                  : std::vector<std::string>{"/bin/sh", "-c", choice.shell_string};
  words = identifying_words(choice.shell_string);
}

std::vector<Option> RunOptions::options() {
  std::vector<Option> all = policy.options();
  all.insert(all.end(),
             {
                 {"--mcp", "", "Treat the streams as MCP, whatever comes first", &mcp},
                 {"--raw", "", "Give the command the streams as they are", &raw},
                 {"--control-fd", "N", "Read new network lists from this descriptor", &control_fd_text_},
                 {"-d,--debug", "", "Say on stderr what Cordon does", &debug},
             });
  return all;
}

void RunOptions::parse(const std::vector<std::string>& words) {
  const Syntax syntax{
      .name = "cordon",
      .operands = "[--] COMMAND [ARG...]\n       cordon [OPTIONS] -c STRING\n" + subcommand_overview(),
      .summary = "Runs an MCP server, or any command, in a sandbox, and reports what the sandbox refuses.",
      .example = "cordon npx -y @modelcontextprotocol/server-filesystem ~/notes",
      .options = options(),
      .stops_at_first_operand = true};
  const std::vector<std::string> operands = parse_options(syntax, words);
  if (mcp && raw) throw Error("--mcp and --raw exclude each other");
  if (!control_fd_text_.empty()) {
    const auto number = parse_unsigned(control_fd_text_);
    if (!number || *number < 3 || *number > INT_MAX)
      throw Error("--control-fd takes a descriptor from 3 up; 0 to 2 are the standard streams");
    control_fd = static_cast<int>(*number);
  }
  policy.finish(operands, syntax.name);
  require_no_mistyped_subcommand(words.front());
  policy.choice.is_launch = true;
}

}  // namespace cordon
