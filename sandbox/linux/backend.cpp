#include "sandbox/backend.hpp"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/search_path.hpp"
#include "base/signals.hpp"
#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/broker/turns.hpp"
#include "sandbox/linux/host/host_rename.hpp"
#include "sandbox/linux/host/mount_keeper.hpp"
#include "sandbox/linux/host/network.hpp"
#include "sandbox/linux/host/surroundings.hpp"
#include "sandbox/linux/init/launch.hpp"
#include "sandbox/linux/kernel/namespaces.hpp"

namespace cordon {
namespace {

using Type = Message::Type;

constexpr std::chrono::seconds kLastBytes{5};

std::string terminal_of(const Command& command) {
  std::array<char, 256> name{};
  for (const int stream : command.stdio) {
    if (command.keep_terminal && ttyname_r(stream, name.data(), name.size()) == 0) return name.data();
  }
  return {};
}

bool is_regular_file(int fd) {
  struct stat status {};
  return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

FilterOptions filter_options(const Policy& policy, const Command& command, bool brokered) {
  return {brokered,
          !policy.filesystem.deny_read.empty() || policy.limits.open_files,
          policy.sockets.allow_all,
          policy.allow_nested_user_namespaces,
          command.keep_terminal,
          policy.limits};
}

Survey survey_for(const Policy& policy, const Command& command, const KernelFeatures& features,
                  std::function<void()> during_scan) {
  if (!features.own_proc && (policy.limits.memory_mib || policy.limits.processes)) {
    throw Error(
        "limits.memoryMiB and limits.processes need a /proc of the sandbox's own, which cannot be mounted "
        "here");
  }
  SurveyOptions options{command.also_runs, value_of(command.environment, "PATH", kDefaultSearchPath),
                        features.brokered(), std::move(during_scan)};
  options.programs.push_back(command.arguments.front());
  return survey_host(policy, options);
}

/// Init, which takes every other process with it.
class InitProcess {
 public:
  InitProcess() = default;
  InitProcess(const InitProcess&) = delete;
  InitProcess& operator=(const InitProcess&) = delete;
  ~InitProcess() { end(); }

  void start(const Launch& launch, const Fd& control) {
    const BlockedSignals none_for_the_fork;
    pid_ = fork_into_namespaces();
    if (pid_ == 0) run_init(launch, control.get());
    // The program may reap every child, after which the id could come to mean another process.
    handle_ = Fd(syscall(SYS_pidfd_open, pid_, 0));
    if (!handle_ && errno == ESRCH) pid_ = -1;
  }

  void end() {
    if (pid_ < 0) return;
    siginfo_t ended{};
    if (handle_) {
      syscall(SYS_pidfd_send_signal, handle_.get(), SIGKILL, nullptr, 0);
      TEMP_FAILURE_RETRY(waitid(P_PIDFD, static_cast<id_t>(handle_.get()), &ended, WEXITED));
    } else {
      kill(pid_, SIGKILL);
      TEMP_FAILURE_RETRY(waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED));
    }
    pid_ = -1;
  }

 private:
  pid_t pid_ = -1;
  Fd handle_;
};

class LinuxBackend : public Backend {
 public:
  LinuxBackend(Loop& loop, const Policy& policy, const Command& command, SandboxEvents events)
      : events_(std::move(events)),
        features_(probe_kernel(policy.enable_weaker_nested_sandbox)),
        filter_options_(filter_options(policy, command, features_.brokered())),
        survey_(survey_for(policy, command, features_, [this] { compile_filter(); })),
        planner_(survey_,
                 {terminal_of(command), resolver_files(), features_.own_proc, !features_.brokered()}),
        exit_notice_(loop) {
    announce_limits(policy, command);
    const auto identities = MountKeeper::identify(survey_);
    launch(policy, command);
    std::vector<Message> early;
    Message started = await_start(early);
    network_.emplace(loop, policy.network, events_, started.fds, control_);
    keeper_.emplace(loop, survey_, planner_, static_cast<size_t>(policy.filesystem.search_depth),
                    std::move(started.fds.at(kUserNamespace)), std::move(started.fds.at(kMountNamespace)),
                    identities, events_);
    watch_.emplace(loop, control_->get(), Watch::For::reading, [this] { read_messages(); }).set_active(true);
    for (Message& message : early) handle(std::move(message));
  }

  void signal_command(int signal) override { send_message(control_->get(), {Type::signal_command, signal}); }
  void signal_all(int signal) override { send_message(control_->get(), {Type::signal_all, signal}); }
  void deliver_violations() override { read_messages(); }
  void set_hosts(HostLists hosts, bool close_refused) override {
    network_->set_hosts(std::move(hosts), close_refused);
  }

 private:
  void read_messages() {
    // More than the socket can hold, so all that was there is read; bounded, so a flood cannot keep us here.
    constexpr int kBatch = 1024;
    for (int count = 0; count < kBatch && watch_; ++count) {
      auto message = receive_message(control_->get(), false);
      if (message) {
        handle(std::move(*message));
      } else if (errno == EAGAIN || errno == EINTR) {
        return;
      } else if (errno != ECONNRESET) {  // That only says that init left an order unread.
        finish();
      }
    }
  }

  void announce_limits(const Policy& policy, const Command& command) const {
    for (const std::string& notice : survey_.notices) events_.notice(notice);
    if (policy.allow_nested_user_namespaces)
      events_.notice("allowNestedUserNamespaces is on: the command reaches more of the kernel");
    if (policy.sockets.allow_all)
      events_.notice(
          "network.allowAllUnixSockets is on: a host socket such as Docker's leads out of the sandbox");
    const ParentProxy& parent = policy.network.parent_proxy;
    if (!policy.network.denied_addresses.empty() && (parent.for_http || parent.for_tunnels)) {
      events_.notice(
          "network.deniedResolvedAddresses does not hold for names that the parent proxy resolves");
    }
    if (features_.brokered()) return;
    events_.notice("running without the broker, because " + features_.why_no_broker +
                   ". Protected names and denyWrite rules hold only for paths that exist now; " +
                   (policy.sockets.allow_all ? "" : "all Unix sockets are refused; ") +
                   "only programs that use proxy variables reach the network; file and syscall refusals are "
                   "not reported");
    if (features_.landlock_abi < 2) events_.notice("without Landlock, the host's FIFOs can be written");
    if (std::any_of(command.stdio.begin(), command.stdio.end(), is_regular_file))
      events_.notice("without the broker, a file that is a standard stream is not held by the write rules");
  }

  std::string usable_turn_file(const FilesystemPolicy& files) const {
    if (files.allow_write.empty() || files.turn_file.empty()) return {};
    const Fd file = Turns::open_file(files.turn_file);
    if (file && (flock(file.get(), LOCK_SH | LOCK_NB) == 0 || errno == EWOULDBLOCK)) return files.turn_file;
    const std::string reason = errno_text();
    events_.notice("cannot lock " + files.turn_file + ": " + reason +
                   ". Protected names are not safe from two servers that write to the same folder together");
    return {};
  }

  void compile_filter() {
    filter_ = build_filter(filter_options_, features_.brokered() ? observed_syscalls(filter_options_)
                                                                 : std::vector<SyscallMatch>());
  }

  void launch(const Policy& policy, const Command& command) {
    const bool brokered = features_.brokered();
    const Launch launch{
        survey_,
        planner_.plan(),
        features_,
        filter_options_,
        filter_,
        command.arguments,
        sandbox_environment(command.environment, survey_.temp_folder, policy.network.proxy_variables,
                            !brokered),
        command.stdio,
        geteuid(),
        getegid(),
        brokered ? usable_turn_file(policy.filesystem) : "",
    };
    events_.debug("Landlock ABI " + std::to_string(features_.landlock_abi) + ", " +
                  std::to_string(launch.mounts.size()) + " mounts");
    for (const MountStep& step : launch.mounts)
      events_.debug("mount " + std::string(name_of(step.kind)) + " " + step.path);
    auto [ours, theirs] = make_channel();
    *control_ = std::move(ours);
    init_.start(launch, theirs);
  }

  /// The broker runs before init reports the start: it sees the exec, and may see the command's first calls.
  Message await_start(std::vector<Message>& early) {
    for (;;) {
      auto message = receive_message(control_->get());
      if (!message && errno == EINTR) continue;
      if (!message) throw Error("the sandbox's init died during set-up");
      if (message->type == Type::started) return std::move(*message);
      if (message->type == Type::failed) throw Error(message->texts.at(0), static_cast<int>(message->number));
      if (message->type == Type::connect) {
        early.push_back(std::move(*message));
      } else {
        handle(std::move(*message));
      }
    }
  }

  void handle(Message message) {
    if (message.type == Type::violation) events_.violation(to_violation(message));
    if (message.type == Type::exited) status_ = static_cast<int>(message.number);
    if (message.type == Type::failed) events_.notice("the sandbox's init failed: " + message.texts.at(0));
    if (message.type == Type::hidden_open) on_hidden_open(message);
    if (message.type == Type::rename) {
      answer(message, rename_on_host(survey_, message.texts.at(0), message.texts.at(1),
                                     static_cast<unsigned>(message.number)));
    }
    if (message.type == Type::covered_open) {
      if (keeper_) keeper_->reconcile(message.texts.at(0));
      answer(message, 0);
    }
    if (message.type == Type::connect) network_->on_connect(std::move(message));
  }

  void on_hidden_open(const Message& question) {
    const std::string& path = question.texts.at(1);
    if (type_at(path) == FileType::missing) {
      answer(question, ENOENT);
      return;
    }
    events_.violation(
        {ViolationKind::file_read, question.texts.at(0), path, question.texts.at(2), Grant::read});
    if (keeper_) keeper_->reconcile(path);
    answer(question, question.number);
  }

  void finish() {
    watch_.reset();
    keeper_.reset();
    init_.end();
    // From the loop, not from inside `deliver_violations`, whose caller is in the middle of a message.
    const auto patience = WIFEXITED(status_) ? kLastBytes : std::chrono::seconds(0);
    exit_notice_.start({},
                       [this, until = std::chrono::steady_clock::now() + patience] { announce_exit(until); });
  }

  /// What a program wrote to a socket just before its end is still in a tunnel, and the kernel would deliver
  /// it.
  void announce_exit(std::chrono::steady_clock::time_point at_latest) {
    if (network_->is_sending() && std::chrono::steady_clock::now() < at_latest) {
      exit_notice_.start(std::chrono::milliseconds(1), [this, at_latest] { announce_exit(at_latest); });
    } else {
      events_.exit(status_);
    }
  }

  SandboxEvents events_;
  KernelFeatures features_;
  FilterOptions filter_options_;
  Filter filter_;
  Survey survey_;
  MountPlanner planner_;
  std::shared_ptr<Fd> control_ = std::make_shared<Fd>();
  InitProcess init_;
  std::optional<Network> network_;
  std::optional<MountKeeper> keeper_;
  std::optional<Watch> watch_;
  Timer exit_notice_;
  /// Stands if init is killed before it can tell.
  int status_ = SIGKILL;
};

}  // namespace

std::unique_ptr<Backend> start_backend(Loop& loop, const Policy& policy, const Command& command,
                                       SandboxEvents events) {
  return std::make_unique<LinuxBackend>(loop, policy, command, std::move(events));
}

}  // namespace cordon
