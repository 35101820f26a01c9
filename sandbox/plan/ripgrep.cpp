#include "sandbox/plan/ripgrep.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/raw_clone.hpp"
#include "base/search_path.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

/// ripgrep runs unconfined, and some server may be able to write to any other folder on PATH.
constexpr const char* kRipgrep = "/usr/bin/rg";

/// What a command line needs for a word beyond its text, at most.
constexpr size_t kWordOverhead = 24;

/// Whether ripgrep's globs read `name` as ours do.
bool is_portable(std::string_view name) {
  return !contains(name, "**") && std::ranges::all_of(name, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("._-*", {&c, 1});
  });
}

std::vector<std::string> arguments_for(const RipgrepQuery& query) {
  std::vector<std::string> arguments{"rg",          "--files",     "--null",       "--hidden",
                                     "--no-ignore", "--no-config", "--no-messages"};
  if (!query.globs().contains("*")) {
    for (const std::string& glob : query.globs()) arguments.push_back("--glob=" + glob);
  }
  arguments.insert(arguments.end(), {"--glob=!/proc/", "--glob=!/sys/", "--"});
  arguments.insert(arguments.end(), query.roots().begin(), query.roots().end());
  return arguments;
}

/// Whether the program could have the kernel, a handler or another thread reap a child before we do.
bool may_lose_exit_status() {
  struct sigaction action {};
  sigaction(SIGCHLD, nullptr, &action);
  return __libc_single_threaded == 0 || action.sa_handler != SIG_DFL || (action.sa_flags & SA_NOCLDWAIT) != 0;
}

/// The child may only make system calls, and dies with the calling thread. Up to an exec it has no exit
/// signal, so that only a wait with __WALL reaps it.
pid_t fork_tied_child() {
  const pid_t parent = getpid();
  const auto child = raw_clone(0);
  if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)) _exit(kStatusOwnFailure);
  return child;
}

/// Returns in a grandchild, whose exit status the caller waits for and exits with. Since the caller never
/// execs, the embedding program cannot reap it by accident.
void fork_and_relay_status() {
  signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork_tied_child();
  if (child == 0) return;
  close_range(0, ~0U, 0);
  int status = -1;
  if (child > 0) waitpid(child, &status, __WALL);
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : kStatusOwnFailure);
}

}  // namespace

void RipgrepQuery::add_name(std::string_view name) {
  const std::string glob(is_portable(name) ? name : "*");
  // ripgrep lists no folders, so one that matches is found through the files in it.
  for (const std::string& pattern : {glob, "**/" + glob + "/**"}) {
    if (globs_.insert(pattern).second) bytes_ += pattern.size() + kWordOverhead;
  }
}

void RipgrepQuery::add_root(const std::string& folder) {
  bytes_ += roots_.emplace_back(folder).size() + kWordOverhead;
}

bool RipgrepQuery::is_full() const {
  constexpr size_t kHalfOfSmallestLimit = 64 << 10;
  return bytes_ >= kHalfOfSmallestLimit;
}

bool Ripgrep::is_installed() {
  return is_executable_file(kRipgrep);
}

Ripgrep::Ripgrep(const RipgrepQuery& query) {
  const std::vector<std::string> arguments = arguments_for(query);
  const std::vector<char*> argv = c_strings(arguments);
  const std::vector<char*> no_environment{nullptr};
  // Files, not pipes: ripgrep never has to wait for a reader.
  output_ = Fd(check(memfd_create("scan", MFD_CLOEXEC), "make a buffer for ripgrep"));
  errors_ = Fd(check(memfd_create("scan-errors", MFD_CLOEXEC), "make a buffer for ripgrep"));
  const BlockedSignals blocked;
  const bool needs_relay = may_lose_exit_status();
  pid_ = check(fork_tied_child(), "start ripgrep");
  if (pid_ != 0) return;
  if (needs_relay) fork_and_relay_status();
  // In a program without standard streams, these two may have their numbers.
  const int output = fcntl(output_.get(), F_DUPFD, 3);
  const int errors = fcntl(errors_.get(), F_DUPFD, 3);
  if (chdir("/") == 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(errors, STDERR_FILENO) >= 0) {
    close_range(3, ~0U, 0);
    execve(kRipgrep, argv.data(), no_environment.data());
  }
  _exit(kStatusNotFound);
}

Ripgrep::~Ripgrep() {
  if (pid_ < 0) return;
  kill(pid_, SIGKILL);
  reap();
}

int Ripgrep::reap() {
  int status = -1;
  while (waitpid(pid_, &status, __WALL) < 0 && errno == EINTR) {
  }
  pid_ = -1;
  return status;
}

std::vector<std::string> Ripgrep::finish() {
  const int status = reap();
  const auto contents = [](const Fd& file) {
    check(lseek(file.get(), 0, SEEK_SET), "read ripgrep's output");
    auto bytes = read_all(file.get());
    if (!bytes) throw Error("cannot read ripgrep's output: " + errno_text());
    return *bytes;
  };
  // 1 means no match. 2 with no message means a folder that the user cannot list.
  const std::string error_text = contents(errors_);
  if (!WIFEXITED(status) || WEXITSTATUS(status) > 2 || (WEXITSTATUS(status) == 2 && !error_text.empty())) {
    throw Error("ripgrep failed while looking for the files to protect: " + std::string(trim(error_text)));
  }
  const std::string output = contents(output_);
  const auto paths = split(output, std::string_view("\0", 1));
  return {paths.begin(), paths.end()};
}

}  // namespace cordon
