#include "gateway/cli/run_options.hpp"

#include <algorithm>
#include <array>
#include <climits>

#include "base/error.hpp"
#include "base/search_path.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "gateway/commands/subcommands.hpp"
#include "profiles/grants.hpp"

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
});

bool is_shell_string(const std::string& word) {
  if (word.find_first_of(" \t\n|&;<>()$`\\\"'*?[#~=") == std::string::npos) return false;
  return !find_program(word, value_of(current_environment(), "PATH", kDefaultSearchPath), ".");
}

/// The words from which the server's name and arguments are taken: those of the first command. After a
/// command that only prepares the shell, as in `cd app && node server.js data`, the next one's count too.
shell::Command identifying_words(const std::string& script) {
  constexpr auto kSetUpCommands =
      std::to_array<std::string_view>({"cd", "export", "source", ".", "set", "unset", "ulimit", "umask"});
  shell::Command words;
  for (const shell::Command& command : shell::split(script)) {
    const auto program = std::ranges::find_if(
        command, [](const shell::Word& word) { return !word.is_assignment && word.text != "exec"; });
    if (program == command.end()) continue;
    words.insert(words.end(), program, command.end());
    if (std::ranges::find(kSetUpCommands, program->text) == kSetUpCommands.end()) break;
  }
  return words.empty() ? shell::Command{{.text = "sh"}} : words;
}

}  // namespace

std::vector<Option> PolicyOptions::options() {
  std::vector<Option> all{
      {"--profile", "NAME|FILE", "Use this profile, not the one for the package", &choice.profile},
      {"-s,--settings", "FILE", "Use this file and the flags, and nothing else", &choice.settings_file},
      {"--name", "NAME", "The server's name, for its profile and reports", &choice.name},
  };
  for (const GrantFlag& flag : kGrantFlags)
    all.push_back({flag.name, flag.value_name, flag.help, &granted_[flag.kind]});
  all.push_back({"-c", "STRING", "Run a shell command string", &shell_string_});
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

  if (!shell_string_.empty() && !operands.empty())
    throw Error("-c takes one string; put the whole command in quotes");
  if (shell_string_.empty() && operands.empty())
    throw Error("no command to run; see `" + program + " --help`");
  if (operands.size() == 1 && is_shell_string(operands[0])) shell_string_ = operands[0];
  if (shell_string_.empty()) {
    arguments = words = operands;
    return;
  }
  // srt runs strings with bash. Without --norc, bash reads ~/.bashrc when its input is a socket.
  arguments = is_executable_file("/bin/bash")
                  ? std::vector<std::string>{"/bin/bash", "--norc", "-c", shell_string_}
                  : std::vector<std::string>{"/bin/sh", "-c", shell_string_};
  for (const shell::Word& word : identifying_words(shell_string_)) {
    words.push_back(word.text);
    if (word.needs_shell()) choice.unexpanded_words.insert(word.text);
  }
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
}

}  // namespace cordon
