#include "sandbox/linux/init/init.hpp"

#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "base/error.hpp"
#include "base/remote_mounts.hpp"
#include "base/remove_tree.hpp"
#include "sandbox/linux/broker/broker.hpp"
#include "sandbox/linux/init/command.hpp"
#include "sandbox/linux/init/confinement.hpp"
#include "sandbox/linux/init/parent.hpp"
#include "sandbox/linux/init/watchdog.hpp"
#include "sandbox/linux/kernel/capabilities.hpp"
#include "sandbox/linux/kernel/mounts.hpp"
#include "sandbox/linux/kernel/namespaces.hpp"
#include "sandbox/linux/kernel/processes.hpp"
#include "sandbox/net/layout.hpp"
#include "sandbox/net/sockets.hpp"

namespace cordon {
namespace {

using control::kHelperChannel;

void tell_gateway(const control::FromInit& message) {
  check(control::send<control::FromInit>(kHelperChannel, message) ? 0 : -1, "reach the gateway");
}

Fd require_open(Fd fd, std::string_view what) {
  check(fd.get(), "open the sandbox's", what);
  return fd;
}

void set_up_network(control::NamespaceHandles& ready) {
  raise_loopback(Address::from_v4(layout::kOwnAddress));
  const auto serve = [](std::uint32_t address, std::uint16_t port, int type, std::string_view what) {
    return require_open(open_server_socket({Address::from_v4(address), port}, type), what);
  };
  ready.proxy_listener = serve(layout::kLocalhost, layout::kProxyPort, SOCK_STREAM, "proxy port");
  ready.dns_datagrams = serve(layout::kLocalhost, layout::kDnsPort, SOCK_DGRAM, "DNS port");
  ready.dns_listener = serve(layout::kLocalhost, layout::kDnsPort, SOCK_STREAM, "DNS port");
}

class Init {
 public:
  /// Returns when the command has ended or the gateway is gone.
  void run(bool has_namespaces) {
    control::Ready ready;
    host_mounts_ = Fd(check(open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC), "watch the host's mounts"));
    has_namespaces ? enter_namespaces(ready.namespaces.emplace()) : stay_on_host();
    confine_self();
    tell_gateway(std::move(ready));
    start_command();
    tell_gateway(control::Started{});
    supervise();
  }

  /// Leaves no process and no private folder behind.
  void end_sandbox() {
    // In a PID namespace the kernel does this too, but only once every thread of init has ended, and one may
    // be stuck in a dead mount. Unlike a walk of the processes, it cannot miss one that is forking.
    if (getpid() == 1 || has_signal_scope_) kill(-1, SIGKILL);
    const std::string& run_folder = launch_.rules.path_map.run_folder;
    if (run_folder.empty()) return;
    if (proc_) end_descendants(proc_.get());
    remove_tree(run_folder);
  }

 private:
  void receive_launch() {
    launch_ = control::receive_launch(kHelperChannel);
    // In its caller's session, the command could signal the caller's process group and open its terminal.
    if (!launch_.options.shares_process_group) check(setsid(), "start a session");
    command_umask_ = umask(0);
  }

  void open_lock_file(Fd (*open_file)(const std::string&)) {
    if (const std::string& path = launch_.rename_lock_file; !path.empty())
      lock_file_ = Fd(check(open_file(path).release(), "open", path));
  }

  void enter_namespaces(control::NamespaceHandles& ready) {
    // These need no plan, so they overlap with the gateway's survey.
    unshare_namespaces(CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS);
    set_up_network(ready);
    randomize_process_ids();

    receive_launch();
    unshare_namespaces(CLONE_NEWNS);
    ready.user_namespace =
        require_open(Fd(open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC)), "user namespace");
    ready.mount_namespace =
        require_open(Fd(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC)), "mount namespace");
    open_lock_file(PathLocks::open_file);
    proc_ = enter_new_root(launch_.mounts, propagation_for(launch_.options.brokered));
    launch_.mounts = std::vector<MountStep>();  // The texts of generated files can be large.
    ready.root_folder = require_open(Fd(open("/", O_PATH | O_CLOEXEC)), "root folder");
  }

  void stay_on_host() {
    check(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt the sandbox's orphans");
    proc_ = Fd(check(open("/proc", O_PATH | O_CLOEXEC), "open /proc"));
    receive_launch();
    open_lock_file(PathLocks::open_file_as_owner);
  }

  void confine_self() {
    const bool has_namespaces = launch_.options.has_namespaces;
    check(prctl(PR_SET_DUMPABLE, 0), "shield init from the command");
    // In its own user namespace, to read callers that are not dumpable.
    drop_capabilities(has_namespaces ? std::uint64_t{1} << CAP_SYS_PTRACE : 0);
    const pid_t gateway = getppid();
    const bool could_signal_gateway = !has_namespaces && kill(gateway, 0) == 0;
    if (launch_.landlock_abi >= 2) enter_landlock_domain(launch_.landlock_abi, init_domain(launch_));
    has_signal_scope_ =
        could_signal_gateway && !launch_.options.judges_signals && kill(gateway, 0) != 0 && errno == EPERM;
    check(chdir(launch_.working_directory.c_str()), "enter the working directory", launch_.working_directory);
  }

  void start_command() {
    const control::Filters filters = control::receive_filters(kHelperChannel);
    auto [channel, command_end] = control::make_channel();
    parent_ = check(fork(), "start the command's parent");
    if (parent_ == 0) run_command_parent(launch_, filters.for_command, command_end.get(), command_umask_);
    exclude_from_process_list(parent_);
    command_end.reset();
    if (!launch_.options.has_namespaces && !open_descendant(proc_.get(), parent_))
      throw Error("without namespaces, Cordon needs a /proc that is not mounted with hidepid");
    // A SIGKILL for the terminal's foreground group must leave init to end the rest.
    if (!launch_.options.has_namespaces && launch_.options.shares_process_group) setpgid(0, 0);

    // After the fork, because the command would inherit these. Before the broker reads anything of the
    // command's.
    const Fd placeholder(check(eventfd(0, EFD_CLOEXEC), "open a placeholder"));
    wake_up_ = Fd(check(eventfd(0, EFD_CLOEXEC), "make an eventfd"));
    watch_children();
    raise_file_limit();
    request_short_time_slice();  // Until the broker runs, a signal can fail a waiting call with EINTR.
    load_filter(filters.for_init, false);

    std::optional<CommandConfined> confined = hear_from_command(channel);
    if (!confined) throw Error("the command's process died before it was confined");
    command_ = confined->process;
    if (confined->listener) start_broker(std::move(*confined->listener));
    // Let go of the command's streams, so that a reader sees their end when the command closes them.
    for (int stream = 0; stream <= 2; ++stream) dup3(placeholder.get(), stream, 0);
    hear_from_command(channel);
  }

  /// `nullopt` once the exec has succeeded. Throws the Error that the command's process reports.
  static std::optional<CommandConfined> hear_from_command(const Fd& channel) {
    auto message = control::receive<FromCommand>(channel.get());
    if (!message) return std::nullopt;
    if (const auto* failed = std::get_if<control::Failed>(&*message))
      throw Error(failed->reason, failed->exit_status);
    return std::get<CommandConfined>(std::move(*message));
  }

  void watch_children() {
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    child_signals_ = Fd(check(signalfd(-1, &child_signal, SFD_CLOEXEC), "watch child processes"));
  }

  /// The broker holds a few descriptors for each call that waits.
  static void raise_file_limit() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }

  /// On threads of its own, so that init can still end the sandbox when the broker is stuck in a file system.
  void start_broker(Fd listener) {
    broker_.emplace(launch_, Broker::Handles{.listener = std::move(listener),
                                             .proc = proc_.get(),
                                             .lock_file = std::move(lock_file_),
                                             .host_mounts = std::move(host_mounts_),
                                             .wake_up = wake_up_.get(),
                                             .loopback = loopback_});
  }

  void supervise() {
    Watchdog watchdog(launch_, proc_.get());
    for (Reaped reaped{}; (reaped = reap_children()) != Reaped::command;) {
      std::array<pollfd, 3> events{
          {{kHelperChannel, POLLIN, 0}, {child_signals_.get(), POLLIN, 0}, {wake_up_.get(), POLLIN, 0}}};
      int timeout = reaped == Reaped::some ? 0 : -1;
      for (const auto delay : {watchdog.inspect(), broker_ ? broker_->inspect() : std::nullopt}) {
        if (delay && (timeout < 0 || delay->count() < timeout)) timeout = static_cast<int>(delay->count());
      }
      check(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), timeout)), "wait");
      if (eventfd_t count = 0; events[2].revents != 0) eventfd_read(wake_up_.get(), &count);
      if (signalfd_siginfo info{}; events[1].revents != 0)
        check(read(child_signals_.get(), &info, sizeof info), "read a signal");
      if (events[0].revents == 0) continue;
      control::Packet packet = control::receive_packet(kHelperChannel, control::Wait::no);
      if (packet.status == control::Packet::Status::closed) return;
      if (packet.status == control::Packet::Status::received)
        std::visit([this](const auto& request) { handle(request); }, packet.decode<control::ToInit>());
    }
  }

  enum class Reaped { all, some, command };

  Reaped reap_children() {
    // Children that keep stopping each other must not keep init from its other work.
    constexpr int kBatch = 64;
    for (int count = 0, status = 0; count < kBatch; ++count) {
      const pid_t child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL);
      if (child <= 0) return Reaped::all;
      if (child == parent_ && WIFSTOPPED(status)) {
        kill(parent_, SIGCONT);  // Or it would never pass the command on.
      } else if (child == parent_) {
        parent_ = -1;
        exclude_from_process_list(parent_);
      } else if (WIFSTOPPED(status)) {
        // It may have asked to be traced by its parent, and would otherwise stay stopped for good.
        ptrace(PTRACE_DETACH, child, 0, WSTOPSIG(status));
      } else if (child == command_) {
        tell_gateway(control::Exited{status});
        return Reaped::command;
      }
    }
    return Reaped::some;
  }

  void handle(const control::Signal& signal) const {
    if (signal.target == control::Signal::Target::command) {
      kill(command_, signal.number);  // Only init reaps it, so its id is not reused.
    } else if (launch_.options.has_namespaces) {
      kill(-1, signal.number);
    } else {
      for (const pid_t process : list_processes(proc_.get()))
        signal_descendant(proc_.get(), process, signal.number);
    }
  }

  void handle(const control::MakeSocket& request) const {
    control::reply_to(request,
                      socket_towards({*Address::parse(request.is_ipv6 ? "::1" : "127.0.0.1"), request.port}));
  }

  std::optional<control::InnerSocket> socket_towards(const Endpoint& wanted) const try {
    const bool has_own_network = launch_.options.has_namespaces;
    const auto listener = has_own_network ? wanted : loopback_.find_listener(wanted);
    if (!listener) return std::nullopt;
    Fd made(or_fail(socket(listener->address.is_v4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)));
    if (!has_own_network && !loopback_.add_key(made)) return std::nullopt;
    return control::InnerSocket{.socket = std::move(made), .address = listener->address.text()};
  } catch (const CallError&) {
    return std::nullopt;
  }

  void handle(const control::ReplaceRules& request) {
    if (broker_) broker_->replace_rules(control::receive_rules(request.reply_channel.get()));
    control::reply_to(request, {});
  }

  control::Launch launch_;
  mode_t command_umask_ = 0;
  Fd lock_file_;
  Fd host_mounts_;
  Fd proc_;
  Fd child_signals_;
  Fd wake_up_;
  pid_t parent_ = -1;
  pid_t command_ = -1;
  /// Landlock has been seen to keep init's signals inside the sandbox.
  bool has_signal_scope_ = false;
  Loopback loopback_;
  std::optional<Broker> broker_;
};

}  // namespace

void run_init(bool has_namespaces) {
  prctl(PR_SET_NAME, "cordon-init");
  fcntl(kHelperChannel, F_SETFD, FD_CLOEXEC);
  signal(SIGCHLD, SIG_DFL);  // Other signals that the caller ignores stay ignored, for the command too.
  never_probe_mounts();      // It cannot fork, and a call that waits holds up no other.
  Init init;                 // Never destroyed, since the broker's threads use it to the end.
  try {
    init.run(has_namespaces);
  } catch (const std::exception&) {
    control::send<control::FromInit>(kHelperChannel, control::Failed::from_current_exception());
  }
  init.end_sandbox();
  shutdown(kHelperChannel, SHUT_WR);  // A fork of the embedding program may hold a copy of this end.
  _exit(0);
}

}  // namespace cordon
