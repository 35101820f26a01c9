#include "sandbox/linux/namespaces/mount_helper.hpp"

#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <set>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

/// The helper's last words. Its exit status will not do, since the embedding program may reap it.
constexpr std::string_view kDone = "done";

/// A child that is stuck must not keep the client's pipes open.
void close_all_but(const std::set<int>& kept) {
  unsigned next = 0;
  for (const int fd : kept) {
    if (static_cast<unsigned>(fd) > next) close_range(next, fd - 1, 0);
    next = fd + 1;
  }
  close_range(next, ~0U, 0);
}

/// Ends the child if it is silent for long, as it would be in a dead network mount.
std::string read_from_helper(pid_t helper, const Fd& pipe) {
  constexpr int kTimeoutMs = 5000;
  std::string text;
  for (pollfd state{pipe.get(), POLLIN, 0}; poll(&state, 1, kTimeoutMs) > 0;) {
    std::array<char, 4096> chunk;
    const ssize_t size = read(pipe.get(), chunk.data(), chunk.size());
    if (size <= 0) {
      waitpid(helper, nullptr, 0);
      return text;
    }
    text.append(chunk.data(), static_cast<size_t>(size));
  }
  kill(helper, SIGKILL);
  throw Error("a file system does not answer");
}

}  // namespace

std::vector<std::string> MountHelper::apply(const std::vector<MountStep>& steps) const {
  std::vector<std::string> failures(steps.size());
  try {
    Pipe report = make_pipe();
    const BlockedSignals blocked;
    const pid_t helper = check(fork(), "fork");
    if (helper == 0) {
      close_all_but({report.write.get(), user_namespace.get(), mount_namespace.get()});
      // Pairs of a step's number and a reason, each ending in a NUL.
      const auto tell = [&](const MountStep& step, const std::exception& error) {
        write_all(report.write.get(), std::to_string(&step - steps.data()) + '\0' + error.what() + '\0');
      };
      try {
        mount_into(user_namespace.get(), mount_namespace.get(), propagation, steps, tell);
      } catch (const std::exception& error) {
        for (const MountStep& step : steps) tell(step, error);
      }
      _exit(write_all(report.write.get(), kDone) ? 0 : 1);
    }
    report.write.reset();
    const std::string text = read_from_helper(helper, report.read);
    if (!text.ends_with(kDone)) throw Error("the process that mounts it was killed");
    const auto fields = split(text, std::string_view("\0", 1));
    for (size_t i = 0; i + 1 < fields.size(); i += 2)
      failures.at(parse_unsigned(fields[i]).value()) = fields[i + 1];
  } catch (const Error& error) {
    failures.assign(steps.size(), error.what());
  }
  return failures;
}

}  // namespace cordon
