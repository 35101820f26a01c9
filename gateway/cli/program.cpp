#include "gateway/cli/program.hpp"

#include <fcntl.h>

#include <csignal>
#include <iostream>

#include "gateway/commands/subcommands.hpp"
#include "gateway/launch/supervisor.hpp"

namespace cordon {
namespace {

void prepare_process() {
  // If a standard stream were closed, the next file that Cordon opens would take its descriptor.
  for (int stream = 0; stream <= 2; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) check(open("/dev/null", O_RDWR), "open /dev/null");
  }
  signal(SIGCHLD, SIG_DFL);
}

int run_command(const std::vector<std::string>& words) {
  // A failed write must return an error, not end Cordon. Blocked instead of ignored, because the command
  // would inherit an ignored signal.
  sigset_t failed_writes;
  sigemptyset(&failed_writes);
  sigaddset(&failed_writes, SIGPIPE);
  sigaddset(&failed_writes, SIGXFSZ);
  sigprocmask(SIG_BLOCK, &failed_writes, nullptr);

  RunOptions options;
  std::optional<Error> failure;
  try {
    options.parse(words);
    if (options.control_fd) require_control_fd(*options.control_fd);
  } catch (const Error& error) {
    failure = error;
  }
  return Supervisor(options, failure).run();
}

}  // namespace

int run_program(int argc, char** argv) {
  try {
    prepare_process();
    const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
    if (Subcommand* subcommand = words.empty() ? nullptr : find_subcommand(words[0]))
      return subcommand({words.begin() + 1, words.end()});
    return run_command(words);
  } catch (const AlreadyAnswered&) {
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "[cordon] " << error.what() << "\n";
    return kStatusOwnFailure;
  }
}

}  // namespace cordon
