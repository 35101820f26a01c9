#include "profiles/secret_command.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/printable.hpp"
#include "base/search_path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "profiles/path_glob.hpp"

namespace cordon {
namespace {

/// A password manager may wait for the user.
constexpr std::chrono::seconds kCommandLimit{120};
constexpr size_t kMaxCommandOutput = size_t{256} << 10;

/// Each as written and as a real path. Under a grant of the home folder there is no safe place left, which
/// the user has been told.
std::vector<std::string> writable_trees(const Config& config, bool with_project) {
  const FilesystemPolicy& files = config.policy.filesystem;
  std::vector<std::string> written = files.kept_folders;
  for (const std::string& grant : files.allow_write)
    written.push_back(config.folders.absolute(PathGlob::split(grant).base));
  if (with_project) written.push_back(config.folders.working);
  std::vector<std::string> trees;
  for (const std::string& path : written) {
    const std::string real = trace_path(path).real;
    if (!config.folders.spans_home(real)) trees.insert(trees.end(), {path, real});
  }
  return trees;
}

bool leads_into(std::string_view path, const std::vector<std::string>& trees) {
  const auto trace = trace_unless_silent(path);
  const auto is_in_tree = [&](const Symlink& symlink) { return is_within_any(symlink.path, trees); };
  return !trace || is_within_any(trace->real, trees) || std::ranges::any_of(trace->symlinks, is_in_tree);
}

/// For text that may be a shell string, an option or a list of paths.
bool mentions_any(std::string_view text, const std::vector<std::string>& trees, const std::string& home) {
  std::string expanded(text);
  for (const char* spelling : {"~/", "$HOME/", "${HOME}/"})
    expanded = replace_all(expanded, spelling, home + "/");
  const auto is_in_tree = [&](std::string_view part) {
    return part.starts_with('/') && leads_into(part, trees);
  };
  const auto is_spelled_out = [&](const std::string& tree) {
    return contains(expanded, tree + "/") || expanded.ends_with(tree);
  };
  return std::ranges::any_of(trees, is_spelled_out) ||
         std::ranges::any_of(split(expanded, " \t\n:=,;|&<>()'\"`"), is_in_tree);
}

/// Without what could make a program load code from there, such as PYTHONPATH or a folder on PATH.
Environment environment_outside(const std::vector<std::string>& trees, const std::string& home) {
  Environment environment = current_environment();
  const std::string search_path = value_of(environment, "PATH", kDefaultSearchPath);
  std::vector<std::string> folders;
  for (const std::string_view folder : split(search_path, ":")) {
    if (folder.starts_with('/') && !leads_into(folder, trees)) folders.emplace_back(folder);
  }
  std::erase_if(environment,
                [&](const auto& variable) { return mentions_any(variable.second, trees, home); });
  environment["PATH"] = folders.empty() ? std::string(kDefaultSearchPath) : join(folders, ":");
  environment["PWD"] = "/";
  return environment;
}

/// The gateway blocks these, and handles them only once the launch is over.
bool is_asked_to_stop() {
  sigset_t pending;
  sigpending(&pending);
  return std::ranges::any_of(std::array{SIGTERM, SIGINT, SIGHUP},
                             [&](int signal) { return sigismember(&pending, signal) == 1; });
}

pid_t spawn_command(const std::string& program, const std::vector<std::string>& words,
                    const Environment& environment, const std::array<Pipe, 2>& outputs) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, outputs[0].write.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, outputs[1].write.get(), STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&actions, "/");
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.push_back(name + "=" + value);
  pid_t pid = -1;
  const int error = posix_spawn(&pid, program.c_str(), &actions, &attributes, c_strings(words).data(),
                                c_strings(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error("cannot run " + program + ": " + errno_text(error));
  return pid;
}

/// False if there was nothing to read.
bool read_some(int fd, std::string& text) {
  std::array<char, 4096> bytes;
  const ssize_t size = read(fd, bytes.data(), bytes.size());
  if (size > 0 && text.size() <= kMaxCommandOutput) text.append(bytes.data(), static_cast<size_t>(size));
  return size > 0 && text.size() <= kMaxCommandOutput;
}

}  // namespace

SecretCommand::SecretCommand(std::vector<std::string> words, const Config& config)
    // Even without a grant, another server is likely to write the project.
    : words_(std::move(words)),
      environment_(environment_outside(writable_trees(config, true), config.folders.home)) {
  for (std::string& word : words_) {
    if (word.starts_with("~/") || word.starts_with("./")) word = config.folders.absolute(word);
  }
  program_ = find_program(words_.front(), environment_["PATH"], config.folders.working).value_or("");
  if (program_.empty())
    throw Error(printable(words_.front()) + " is not found in the part of PATH that no server can write" +
                (contains(words_.front(), " ") ? "; give each word as a string of its own" : ""));

  // A script could be kept from changing, but not all that it loads from beside it.
  const auto trees =
      writable_trees(config, config.follows_roots || config.settings.filesystem.ask.value_or(false));
  const bool runs_scripts =
      std::ranges::any_of(words_, [](const std::string& word) { return is_interpreter(name_of(word)); });
  const auto is_exposed = [&](const std::string& word) {
    return mentions_any(word, trees, config.folders.home);
  };
  if (leads_into(program_, trees) || (runs_scripts && std::ranges::any_of(words_, is_exposed)))
    throw Error(
        "its command runs outside the sandbox, and has code in a folder that the server can write; move that "
        "code");
}

std::vector<std::string> SecretCommand::files() const {
  std::vector<std::string> paths{program_};
  for (const std::string& word : words_) {
    if (!word.starts_with('/') || is_descriptor_path(word) || is_within(word, "/dev")) continue;
    if (const auto trace = trace_unless_silent(word); trace && trace->type == FileType::other)
      paths.push_back(word);
  }
  return paths;
}

std::string SecretCommand::run() const {
  std::array outputs{make_pipe(), make_pipe()};
  for (const Pipe& pipe : outputs) fcntl(pipe.read.get(), F_SETFL, O_NONBLOCK);
  const pid_t pid = spawn_command(program_, words_, environment_, outputs);
  // Its end counts, and not that of its output: a daemon that it starts may keep that open.
  const Fd ended(syscall(SYS_pidfd_open, pid, 0));
  const auto deadline = std::chrono::steady_clock::now() + kCommandLimit;
  std::array<std::string, 2> texts;
  int status = 0;
  for (bool is_running = true; is_running;) {
    std::array<pollfd, 3> ready{
        {{outputs[0].read.get(), POLLIN, 0}, {outputs[1].read.get(), POLLIN, 0}, {ended.get(), POLLIN, 0}}};
    poll(ready.data(), ready.size(), 50);
    is_running = waitpid(pid, &status, WNOHANG) == 0;
    for (size_t i = 0; i < texts.size(); ++i) {
      while (read_some(outputs[i].read.get(), texts[i])) {
      }
    }
    const bool is_too_long = texts[0].size() > kMaxCommandOutput;
    if (!is_too_long && (!is_running || (std::chrono::steady_clock::now() < deadline && !is_asked_to_stop())))
      continue;
    if (is_running && kill(pid, SIGKILL) == 0) waitpid(pid, nullptr, 0);
    throw Error(printable(words_.front()) + (is_too_long ? " printed over 256 KiB" : " did not finish"));
  }
  if (status == 0) return texts[0];
  // A command that fails late may have printed the secret on both streams.
  const std::string_view printed = trim(texts[0]);
  const std::string complaint = printed.empty() ? std::string(trim(texts[1])) : "";
  throw Error(printable(words_.front()) + " failed" +
              (complaint.empty() ? "" : ": " + printable(complaint, 400)));
}

}  // namespace cordon
