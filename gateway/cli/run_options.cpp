#include "gateway/cli/run_options.hpp"

#include <climits>

#include "base/error.hpp"
#include "base/search_path.hpp"
#include "base/text.hpp"
#include "gateway/commands/subcommands.hpp"

namespace cordon {
namespace {

bool is_shell_string(const std::string& word) {
  if (word.find_first_of(" \t\n|&;<>()$`\\\"'*?[#~=") == std::string::npos) return false;
  return !find_program(word, value_of(current_environment(), "PATH", kDefaultSearchPath), ".");
}

std::vector<std::string> words_of(const std::string& shell_string) {
  std::vector<std::string> words;
  for (const std::string_view word : split(shell_string, " \t\n\"'")) {
    if (!words.empty() || (word != "exec" && !contains(word, "="))) words.emplace_back(word);
  }
  return words.empty() ? std::vector<std::string>{"sh"} : words;
}

}  // namespace

std::vector<Option> PolicyOptions::options() {
  return {
      {"--profile", "NAME|FILE", "Use this profile, not the one for the package", &choice.profile},
      {"-s,--settings", "FILE", "Use this file and the flags, and nothing else", &choice.settings_file},
      {"--name", "NAME", "The server's name, for its profile and reports", &choice.name},
      {"--allow-host", "HOST", "Allow connections to a host", &hosts_},
      {"--allow-read", "PATH", "Reopen a hidden path", &reads_},
      {"--allow-write", "PATH", "Allow writes under a path", &writes_},
      {"--env", "VAR", "Pass a variable that would be withheld", &variables_},
      {"-c", "STRING", "Run a shell command string", &shell_string_},
  };
}

void PolicyOptions::finish(const std::vector<std::string>& operands, const std::string& program) {
  for (const std::string& host : hosts_) choice.flags.add("network.allowedDomains", host, "--allow-host");
  for (const std::string& path : reads_) choice.flags.add("filesystem.allowRead", path, "--allow-read");
  for (const std::string& path : writes_) choice.flags.add("filesystem.allowWrite", path, "--allow-write");
  for (const std::string& name : variables_) choice.flags.add("env.allow", name, "--env");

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
  words = words_of(shell_string_);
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
      "cordon",
      "[--] COMMAND [ARG...]\n       cordon [OPTIONS] -c STRING\n" + subcommand_overview(),
      "Runs an MCP server, or any command, in a sandbox, and reports what the sandbox refuses.",
      "cordon npx -y @modelcontextprotocol/server-filesystem ~/notes",
      options(),
      true};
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
