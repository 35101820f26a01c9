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

std::string search_path_out_of_reach(const Config& config, const std::string& search_path) {
  const FilesystemPolicy& files = config.policy.filesystem;
  std::vector<std::string> writable = files.kept_folders;
  for (const std::string& grant : files.allow_write) {
    const std::string base = trace_path(config.folders.absolute(PathGlob::split(grant).base)).real;
    // Under a grant of the home folder, the folders on PATH are protected.
    if (!config.folders.spans_home(base)) writable.push_back(base);
  }
  // A later grant, or a root of the client's, is likely to be the project.
  if (!config.folders.spans_home(config.folders.working))
    writable.push_back(trace_path(config.folders.working).real);
  std::vector<std::string> kept;
  for (const std::string_view folder : split(search_path, ":")) {
    const auto trace = folder.starts_with('/') ? trace_unless_silent(folder) : std::nullopt;
    const auto is_writable = [&](const Symlink& symlink) { return is_within_any(symlink.path, writable); };
    if (trace && !is_within_any(trace->real, writable) && std::ranges::none_of(trace->symlinks, is_writable))
      kept.emplace_back(folder);
  }
  return join(kept, ":");
}

/// The gateway blocks these, and handles them only once the launch is over.
bool is_asked_to_stop() {
  sigset_t pending;
  sigpending(&pending);
  return std::ranges::any_of(std::array{SIGTERM, SIGINT, SIGHUP},
                             [&](int signal) { return sigismember(&pending, signal) == 1; });
}

pid_t spawn_command(const std::string& program, const std::vector<std::string>& words,
                    const Environment& environment, const std::string& folder,
                    const std::array<Pipe, 2>& outputs) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, outputs[0].write.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, outputs[1].write.get(), STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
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
    : words_(std::move(words)),
      folder_(type_at(config.folders.home + "/.") == FileType::folder ? config.folders.home : "/"),
      environment_(current_environment()) {
  for (std::string& word : words_) {
    if (word.starts_with("~/")) word.replace(0, 1, config.folders.home);
  }
  const std::string search_path =
      search_path_out_of_reach(config, value_of(environment_, "PATH", kDefaultSearchPath));
  environment_["PATH"] = search_path.empty() ? kDefaultSearchPath : search_path;
  environment_["PWD"] = folder_;
  program_ = find_program(words_.front(), environment_["PATH"], folder_).value_or("");
  if (program_.empty())
    throw Error(printable(words_.front()) +
                " is not found, from the home folder or in the part of PATH that the server cannot write");
}

std::vector<std::string> SecretCommand::files() const {
  std::vector<std::string> paths{program_};
  for (const std::string& word : words_) {
    const std::string path = expand_path(word, folder_, folder_);
    if (is_descriptor_path(path) || is_within(path, "/dev")) continue;
    if (const auto trace = trace_unless_silent(path); trace && trace->type == FileType::other)
      paths.push_back(path);
  }
  return paths;
}

std::string SecretCommand::run() const {
  std::array outputs{make_pipe(), make_pipe()};
  for (const Pipe& pipe : outputs) fcntl(pipe.read.get(), F_SETFL, O_NONBLOCK);
  const pid_t pid = spawn_command(program_, words_, environment_, folder_, outputs);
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
