#include "sandbox/linux/outside/helper_process.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <charconv>

#include "base/channel.hpp"
#include "base/error.hpp"
#include "base/raw_clone.hpp"
#include "base/remote_mounts.hpp"
#include "base/signals.hpp"
#include "sandbox/linux/kernel/abi.hpp"
#include "sandbox/linux/kernel/capabilities.hpp"
#include "sandbox/linux/kernel/namespaces.hpp"

namespace cordon {
namespace {

struct SpawnFailure {
  enum class Step { map_ids, write_image, execute };
  Step step;
  int error;
};

// The functions up to `exec_helper` run in a raw clone of a process that may have threads, so they make only
// system calls. They return false or an empty Fd, with errno set, on failure.

/// For hosts where vm.memfd_noexec forbids executable memfds. The file never has a name.
Fd image_in_file(const EmbeddedProgram& program, bool in_namespaces) {
  Fd folder(in_namespaces ? -1 : open("/tmp", O_PATH | O_CLOEXEC));
  const Fd context(in_namespaces && unshare(CLONE_NEWNS) == 0 ? fsopen("tmpfs", FSOPEN_CLOEXEC) : -1);
  if (context && fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0)
    folder = Fd(fsmount(context.get(), FSMOUNT_CLOEXEC, 0));
  const Fd file(folder ? openat(folder.get(), ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0) : -1);
  if (!file || fchmod(file.get(), S_IRUSR | S_IXUSR) != 0 || !write_all(file.get(), program.image)) return {};
  // A file that is open for writing cannot be executed.
  constexpr std::string_view kDescriptors = "/proc/self/fd/";
  std::array<char, 32> path{};
  std::to_chars(path.data() + kDescriptors.copy(path.data(), path.size()), path.data() + path.size() - 1,
                file.get());
  return Fd(open(path.data(), O_RDONLY | O_CLOEXEC));
}

Fd open_image(const EmbeddedProgram& program, bool in_namespaces) {
  Fd image(memfd_create(program.name, MFD_CLOEXEC | abi::kMemfdExec));
  if (!image && errno == EINVAL) image = Fd(memfd_create(program.name, MFD_CLOEXEC));  // Before Linux 6.3.
  if (!image) return image_in_file(program, in_namespaces);
  return write_all(image.get(), program.image) ? std::move(image) : Fd();
}

/// Moves `wanted` to the numbers 0, 1, 2 and so on. Everything else is closed by the exec.
template <size_t kCount>
bool arrange_descriptors(std::array<int, kCount> wanted) {
  for (int& fd : wanted) fd = fcntl(fd, F_DUPFD_CLOEXEC, kCount);
  for (size_t number = 0; number < kCount; ++number) {
    if (dup3(wanted[number], static_cast<int>(number), 0) < 0) return false;
  }
  return close_range(kCount, ~0U, CLOSE_RANGE_CLOEXEC) == 0;
}

/// Returns only on failure, with the step that failed.
SpawnFailure::Step exec_helper(const EmbeddedProgram& program, bool in_namespaces, const IdMaps& maps,
                               const std::array<int, control::kHelperChannel + 1>& descriptors) {
  if (in_namespaces && !maps.write()) return SpawnFailure::Step::map_ids;
  if (!arrange_descriptors(descriptors)) return SpawnFailure::Step::execute;
  const Fd image = open_image(program, in_namespaces);
  if (!image) return SpawnFailure::Step::write_image;
  const std::array<const char*, 3> arguments{program.name, in_namespaces ? nullptr : "--no-namespaces",
                                             nullptr};
  const std::array<const char*, 1> environment{nullptr};
  if (!in_namespaces || keep_capabilities_across_exec())
    syscall(SYS_execveat, image.get(), "", arguments.data(), environment.data(), AT_EMPTY_PATH);
  return SpawnFailure::Step::execute;
}

}  // namespace

HelperProcess::HelperProcess(const EmbeddedProgram& program, const std::array<int, 3>& stdio,
                             bool in_namespaces)
    : program_(program), in_namespaces_(in_namespaces) {
  auto [ours, theirs] = control::make_channel();
  channel_ = std::move(ours);
  Pipe errors = make_pipe();
  errors_ = std::move(errors.read);
  // Above the numbers that the child rearranges.
  const Fd error_end(
      check(fcntl(errors.write.get(), F_DUPFD_CLOEXEC, control::kHelperChannel + 1), "make a pipe"));
  const IdMaps maps;
  const BlockedSignals blocked;
  pid_ = raw_clone(in_namespaces ? CLONE_NEWUSER | CLONE_NEWPID | SIGCHLD : SIGCHLD);
  if (pid_ < 0 && in_namespaces)
    throw NamespacesUnavailable(NamespacesRefused("create the sandbox's namespaces").what());
  check(pid_, "start", program.title);
  if (pid_ == 0) {
    const Fd channel(fcntl(theirs.get(), F_DUPFD_CLOEXEC, control::kHelperChannel + 1));
    const SpawnFailure failure{
        exec_helper(program, in_namespaces, maps, {stdio[0], stdio[1], stdio[2], theirs.get()}), errno};
    write_all(error_end.get(), {reinterpret_cast<const char*>(&failure), sizeof failure});
    shutdown(channel.get(), SHUT_WR);
    _exit(kStatusOwnFailure);
  }
  // The embedding program may reap every child, after which the pid could be reused.
  pidfd_ = Fd(syscall(SYS_pidfd_open, pid_, 0));
  if (!pidfd_ && errno == ESRCH) pid_ = -1;
}

void HelperProcess::fail_to_start() {
  const std::string title = program_.title;
  SpawnFailure failure{};
  fcntl(errors_.get(), F_SETFL, O_NONBLOCK);
  if (read(errors_.get(), &failure, sizeof failure) != sizeof failure)
    throw Error(title + " died during set-up");
  if (failure.step == SpawnFailure::Step::map_ids)
    throw NamespacesUnavailable(
        NamespacesRefused("map the user into the new namespace", failure.error).what());
  if (failure.step == SpawnFailure::Step::write_image && failure.error == EFBIG) {
    throw Error(title + " needs a file size limit (ulimit -f) of at least " +
                std::to_string(program_.image.size() / 1024 + 1) + " KiB");
  }
  throw Error("cannot start " + title + ": " + errno_text(failure.error));
}

void HelperProcess::send_signal(int signal) const {
  pidfd_ ? syscall(SYS_pidfd_send_signal, pidfd_.get(), signal, nullptr, 0) : ::kill(pid_, signal);
}

void HelperProcess::kill() {
  constexpr int kGraceMs = 200;
  if (pid_ < 0) return;
  if (!in_namespaces_) {
    // Only init can end the other processes, and it does so when its channel closes.
    shutdown(channel_.get(), SHUT_RDWR);
    return send_signal(SIGCONT);
  }
  // Init first gets the chance to end the other processes itself. If a thread of its is stuck in a dead
  // mount, the kernel would leave them running.
  shutdown(channel_.get(), SHUT_WR);
  pollfd closed{channel_.get(), POLLRDHUP, 0};
  TEMP_FAILURE_RETRY(poll(&closed, 1, kGraceMs));
  send_signal(SIGKILL);
  shutdown(channel_.get(), SHUT_RDWR);
}

void HelperProcess::kill_and_wait() {
  constexpr int kCheckIntervalMs = 1000;
  if (pid_ < 0) return;
  kill();
  // A process that waits for a dead mount may not end before that mount answers, and init not before it.
  for (pollfd ended{pidfd_.get(), POLLIN, 0}; pidfd_ && poll(&ended, 1, kCheckIntervalMs) <= 0;) {
    if (!silent_mounts_under("/").empty()) {
      pid_ = -1;
      return;
    }
  }
  siginfo_t ended{};
  TEMP_FAILURE_RETRY(
      waitid(pidfd_ ? P_PIDFD : P_PID, static_cast<id_t>(pidfd_ ? pidfd_.get() : pid_), &ended, WEXITED));
  pid_ = -1;
}

}  // namespace cordon
