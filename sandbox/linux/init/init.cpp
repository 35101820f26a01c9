#include <linux/capability.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "base/error.hpp"
#include "sandbox/linux/broker/broker.hpp"
#include "sandbox/linux/init/control.hpp"
#include "sandbox/linux/init/launch.hpp"
#include "sandbox/linux/init/watchdog.hpp"
#include "sandbox/linux/kernel/capabilities.hpp"
#include "sandbox/linux/kernel/mounts.hpp"
#include "sandbox/linux/kernel/namespaces.hpp"
#include "sandbox/net/layout.hpp"
#include "sandbox/net/sockets.hpp"

namespace cordon {
namespace {

constexpr int kControl = 3;

/// They are the code of the program that this is a fork of. What it ignores stays ignored, as after an exec.
void forget_signal_handlers() {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_DFL &&
        action.sa_handler != SIG_IGN)
      signal(number, SIG_DFL);
  }
  signal(SIGCHLD, SIG_DFL);
}

/// Leaves the command's streams as 0 to 2 and `control` as 3, and nothing else open.
void arrange_descriptors(const std::array<int, 3>& stdio, int& control) {
  std::array<int, 4> moved{stdio[0], stdio[1], stdio[2], control};
  for (int& fd : moved) fd = check(fcntl(fd, F_DUPFD, kControl + 1), "duplicate a descriptor");
  control = moved.back();
  for (int slot = 0; slot <= kControl; ++slot) {
    check(dup3(moved.at(static_cast<size_t>(slot)), slot, slot == kControl ? O_CLOEXEC : 0),
          "arrange descriptors");
  }
  control = kControl;
  check(close_range(kControl + 1, ~0U, 0), "close inherited descriptors");
}

Message open_host_side_handles() {
  Message started{Message::Type::started};
  const auto add = [&](Fd fd, std::string_view what) {
    check(fd.get(), "open the sandbox's", what);
    started.fds.push_back(std::move(fd));
  };
  add(Fd(open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC)), "user namespace");
  add(Fd(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC)), "mount namespace");
  const Address localhost = Address::from_v4(layout::kLocalhost);
  add(open_server_socket({Address::from_v4(0), layout::kTunnelPort}, SOCK_STREAM), "tunnel port");
  add(open_server_socket({localhost, layout::kProxyPort}, SOCK_STREAM), "proxy port");
  add(open_server_socket({localhost, layout::kDnsPort}, SOCK_DGRAM), "DNS port");
  add(open_server_socket({localhost, layout::kDnsPort}, SOCK_STREAM), "DNS port");
  return started;
}

Message expect_from_command(const Fd& report) {
  auto message = receive_message(report.get());
  if (message && message->type == Message::Type::failed)
    throw Error(message->texts.at(0), static_cast<int>(message->number));
  return message ? std::move(*message) : Message{Message::Type::exited};
}

void start_broker(const Launch& launch, Fd listener, Fd proc, Fd turn_file) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;  // It holds a few descriptors for each call that waits.
  setrlimit(RLIMIT_NOFILE, &files);
  // On its own thread, so that init still ends the sandbox when the broker is stuck in a file system.
  auto broker =
      std::make_unique<Broker>(launch, std::move(listener), std::move(proc), std::move(turn_file), kControl);
  std::thread([broker = broker.release()] { broker->run(); }).detach();
}

pid_t start_command(const Launch& launch, mode_t umask, Fd proc, Fd turn_file) {
  auto [report, command_end] = make_channel();
  const pid_t command = check(fork(), "start the command");
  if (command == 0) confine_and_exec(launch, command_end.get(), umask);
  command_end.reset();
  Message confined = expect_from_command(report);
  if (confined.type != Message::Type::started)
    throw Error("the command's process died before it was confined");
  if (launch.features.brokered())
    start_broker(launch, std::move(confined.fds.at(0)), std::move(proc), std::move(turn_file));
  // A reader must see the end of a stream when the command closes it.
  const Fd placeholder(check(eventfd(0, EFD_CLOEXEC), "open a placeholder"));
  for (int stream = 0; stream <= 2; ++stream) dup2(placeholder.get(), stream);
  expect_from_command(report);  // Closed by a successful exec.
  return command;
}

pid_t build(const Launch& launch, Fd& proc) {
  // Without a session of its own, the command could signal its caller's process group and open its terminal.
  if (!launch.filter.shares_process_group) check(setsid(), "start a session");
  map_own_ids(launch.user, launch.group);  // Needs /proc/self, which only a dumpable process may write.
  const mode_t caller_umask = umask(0);
  raise_loopback(Address::from_v4(layout::kOwnAddress));
  Message started = open_host_side_handles();
  Fd turn_file = Turns::open_file(launch.turn_file);
  if (!launch.turn_file.empty()) check(turn_file.get(), "open", launch.turn_file);
  proc = enter_new_root(launch.mounts);
  check(prctl(PR_SET_DUMPABLE, 0), "shield init from the command");
  drop_capabilities(std::uint64_t{1} << CAP_SYS_PTRACE);
  check(chdir(launch.survey.working_directory.c_str()), "enter the working directory",
        launch.survey.working_directory);
  const pid_t command =
      start_command(launch, caller_umask, Fd(fcntl(proc.get(), F_DUPFD_CLOEXEC, 0)), std::move(turn_file));
  check(send_message(kControl, started) ? 0 : -1, "reach the gateway");
  return command;
}

void obey(const Message& order, pid_t command) {
  const int number = static_cast<int>(order.number);
  if (order.type == Message::Type::signal_command) kill(command, number);
  if (order.type == Message::Type::signal_all) kill(-1, number);
  if (order.type == Message::Type::make_socket)
    answer(order, 0, Fd(socket(number, SOCK_STREAM | SOCK_CLOEXEC, 0)));
}

/// Returns when the command has ended or the gateway is gone. The kernel then ends every other process.
void supervise(pid_t command, Watchdog watchdog) {
  sigset_t child_signal;
  sigemptyset(&child_signal);
  sigaddset(&child_signal, SIGCHLD);
  const Fd children(check(signalfd(-1, &child_signal, SFD_CLOEXEC), "watch child processes"));
  for (;;) {
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
      // A child that asked to be traced would otherwise stay stopped for good.
      if (WIFSTOPPED(status)) ptrace(PTRACE_DETACH, ended, 0, WSTOPSIG(status));
      if (ended != command || WIFSTOPPED(status)) continue;
      send_message(kControl, {Message::Type::exited, status});
      return;
    }
    std::array<pollfd, 2> events{{{kControl, POLLIN, 0}, {children.get(), POLLIN, 0}}};
    const auto timeout = static_cast<int>(watchdog.inspect().value_or(std::chrono::milliseconds(-1)).count());
    check(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), timeout)), "wait");
    if (signalfd_siginfo info{}; events[1].revents != 0)
      check(read(children.get(), &info, sizeof info), "read a signal");
    if (events[0].revents == 0) continue;
    const auto order = receive_message(kControl);
    if (!order) return;
    obey(*order, command);
  }
}

}  // namespace

void run_init(const Launch& launch, int control) {
  try {
    forget_signal_handlers();
    arrange_descriptors(launch.stdio, control);
    Fd proc;
    const pid_t command = build(launch, proc);
    supervise(command, Watchdog(launch, std::move(proc), kControl));
  } catch (const Error& error) {
    send_message(control, {Message::Type::failed, error.status(), {error.what()}});
  } catch (const std::exception& error) {
    send_message(control, {Message::Type::failed, kStatusOwnFailure, {error.what()}});
  }
  shutdown(control, SHUT_WR);  // Another fork of the program may hold a copy.
  _exit(0);
}

}  // namespace cordon
