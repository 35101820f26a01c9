#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/init/confinement.hpp"
#include "sandbox/linux/kernel/namespaces.hpp"
#include "sandbox/linux/namespaces/backend.hpp"
#include "sandbox/linux/namespaces/mount_keeper.hpp"
#include "sandbox/linux/outside/helper_process.hpp"
#include "sandbox/linux/outside/host_requests.hpp"
#include "sandbox/linux/outside/inspector_process.hpp"
#include "sandbox/linux/outside/network.hpp"
#include "sandbox/linux/outside/refusal_reports.hpp"
#include "sandbox/linux/outside/rule_changes.hpp"
#include "sandbox/linux/outside/surroundings.hpp"
#include "sandbox/net/browser_stub.hpp"
#include "sandbox/net/tls.hpp"
#include "sandbox/net/trust_files.hpp"
#include "sandbox/policy/request_rules.hpp"

namespace cordon {
namespace {

using control::Phase;

/// How long the exit event waits for tunnels to deliver what the command sent last.
constexpr std::chrono::seconds kDrainTimeout{5};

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

KernelFeatures require_features(const Policy& policy) {
  KernelFeatures features = probe_kernel(policy.enable_weaker_nested_sandbox);
  if (policy.isolation == Isolation::namespaces && !features.brokered()) {
    throw Error(
        "\"isolation\": \"namespaces\" rules out reduced mode, and the broker cannot run here, because " +
        features.why_no_broker);
  }
  if (!policy.filesystem.suspended.empty() && !features.brokered()) {
    throw Error("rights that hold only during some calls need the broker, which cannot run here, because " +
                features.why_no_broker);
  }
  if (!features.own_proc && (policy.limits.memory_mib || policy.limits.processes)) {
    throw Error(
        "limits.memoryMiB and limits.processes need a /proc of the sandbox's own, which cannot be mounted "
        "here");
  }
  return features;
}

/// The gateway's side of one sandbox: it plans the launch, and then answers init's messages.
class NamespacesSandbox : public RunningSandbox {
 public:
  // The helpers are started before the survey, so that they set themselves up meanwhile.
  NamespacesSandbox(Loop& loop, const Policy& policy, const Command& command, SandboxEvents events)
      : loop_(loop),
        events_(std::move(events)),
        policy_(policy),
        command_(command),
        features_(require_features(policy)),
        inspector_(needs_inspector(policy.network.inspection) ? std::make_unique<InspectorProcess>()
                                                              : nullptr),
        init_(init_program(), command.stdio),
        survey_(survey_for(policy, command, features_)),
        home_(survey_.home_plan.storage.empty() ? nullptr : std::make_unique<HomeStorage>(survey_)),
        planner_(survey_, mount_extras(policy, command)),
        screened_(policy.filesystem.screening, survey_.rules),
        file_ids_at_launch_(MountKeeper::identify(survey_)),
        host_requests_(survey_),
        exit_timer_(loop) {
    announce_weaknesses(policy, command);
    load_tls_early(policy.network.parent_proxy);
    send_launch(policy, command);
    while (phase_ != Phase::running) {
      auto message = control::receive<control::FromInit>(channel());
      if (!message) init_.fail_to_start();
      dispatch(std::move(*message));
    }
    watch_.emplace(loop, channel(), Watch::For::reading, [this] { read_messages(); }).set_active(true);
  }

  void signal_command(int signal) override { send_signal({control::Signal::Target::command, signal}); }

  void signal_all(int signal) override {
    // This one must work even if init no longer responds.
    signal == SIGKILL ? init_.kill() : send_signal({control::Signal::Target::all, signal});
  }

  void deliver_violations() override { read_messages(); }

  void set_hosts(HostLists hosts, bool close_refused) override {
    network_->set_hosts(std::move(hosts), close_refused);
  }

  void set_secret_hosts(const std::vector<Secret>& secrets) override { network_->set_secret_hosts(secrets); }

  void set_published_ports(const std::vector<std::uint16_t>& ports) override {
    network_->set_published_ports(ports);
  }

  void set_file_rules(const FilesystemPolicy& files, const SocketPolicy& sockets) override {
    if (!keeper_) return;
    Policy policy = policy_;
    policy.filesystem = with_fixed_members(files, policy_.filesystem);
    policy.sockets.allow = sockets.allow;
    for (const FileRule& grant : survey_.rules.allow_write) ever_writable_.insert(grant.pattern.base());
    Survey other = survey_for(policy, command_, features_, ever_writable_);
    require_replaceable(survey_, other, options_);
    std::swap(survey_, other);
    std::string failure;
    try {
      failure = keeper_->follow_new_rules(files.screening);
    } catch (const Error&) {
      std::swap(survey_, other);
      keeper_->keep_rules();
      throw;
    }
    send_rules();  // After the mounts, or a granted write could fail, or land in a stand-in.
    for_each_new(other.notices, survey_.notices, events_.notice);
    for_each_new(other.weakenings, survey_.weakenings, events_.weakening);
    warn_of_missing_lock(policy.filesystem);
    erase_remounted(landlock_folders_, other.rules, survey_.rules);
    if (!failure.empty()) throw Error(failure);
    if (const auto reason = check_takes_effect(other, survey_, landlock_folders_)) throw Error(*reason);
  }

  void suspend_grants(SuspendedGrants grants) override {
    if (!keeper_ || grants == survey_.rules.suspended) return;
    if (!options_.brokered) throw Error("without the broker, no grant can be suspended");
    survey_.rules.suspended = std::move(grants);
    send_rules();
  }

 private:
  void send_rules() {
    const control::LiveRules rules{.files = survey_.rules,
                                   .version = ++rules_version_,
                                   .has_shadowed_folders = keeper_->has_shadowed_folders()};
    if (control::replace_rules(channel(), rules)) return;
    init_.kill();  // It must not go on under the old ones.
    events_.notice("the sandbox has ended, or was ended because it did not take its new rules");
  }

  int channel() const { return init_.channel().get(); }
  void send_signal(const control::Signal& signal) const { control::send<control::ToInit>(channel(), signal); }

  MountExtras mount_extras(const Policy& policy, const Command& command) const {
    MountExtras extras{.terminal = terminal_of(command),
                       .generated_files = with_browser_stub(generated_files(policy), bool(events_.sign_in)),
                       .own_proc = features_.own_proc,
                       .pin_folders = !features_.brokered()};
    extras.generated_files.insert(survey_.home_plan.git_files.begin(), survey_.home_plan.git_files.end());
    if (inspector_) extras.generated_files.merge(inspector_->set_up(policy, command, events_));
    if (home_ && !features_.brokered()) extras.writable_in_home = home_->dot_folders();
    return extras;
  }

  void announce_weaknesses(const Policy& policy, const Command& command) const {
    for (const std::string& notice : survey_.notices) events_.notice(notice);
    for (const std::string& weakening : survey_.weakenings) events_.weakening(weakening);
    if (policy.allow_nested_user_namespaces)
      events_.weakening("allowNestedUserNamespaces is on: the command reaches more of the kernel");
    if (policy.sockets.allow_all)
      events_.weakening(
          "network.allowAllUnixSockets is on: a host socket such as Docker's leads out of the sandbox");
    const ParentProxy& parent = policy.network.parent_proxy;
    if (!policy.network.denied_addresses.empty() && (parent.for_http || parent.for_tunnels)) {
      events_.weakening(
          "network.deniedResolvedAddresses does not hold for names that the parent proxy resolves");
    }
    if (features_.brokered()) return;
    events_.weakening("running without the broker, because " + features_.why_no_broker +
                      ". Protected names and denyWrite rules hold only for paths that exist now, and as "
                      "names or globs only down to " +
                      std::to_string(policy.filesystem.search_depth) +
                      " levels under a grant; symlinks are not checked; new mounts arrive late; " +
                      (policy.sockets.allow_all ? "" : "all Unix sockets are refused; ") +
                      "only programs that use proxy variables reach the network; file and syscall refusals "
                      "are not reported");
    if (home_) {
      events_.weakening(
          "without the broker, the server can write only in the folders that its private home has already, "
          "such as ~/.config, and a .env file is hidden only if it exists now");
    }
    if (features_.landlock_abi < 2) events_.weakening("without Landlock, the host's FIFOs can be written");
    if (std::any_of(command.stdio.begin(), command.stdio.end(), is_regular_file))
      events_.weakening(
          "without the broker, a file that is a standard stream is not held by the write rules");
  }

  std::string usable_lock_file(const FilesystemPolicy& files) {
    lock_failure_ = "it was not opened at the launch";
    if (!features_.brokered() || files.turn_file.empty() ||
        (files.allow_write.empty() && !files.expects_new_grants))
      return {};
    const Fd file = PathLocks::open_file(files.turn_file);
    struct flock any {};
    any.l_type = F_WRLCK;
    const bool works = file && fcntl(file.get(), F_OFD_GETLK, &any) == 0;
    lock_failure_ = works ? "" : errno_text();
    warn_of_missing_lock(files);
    return works ? files.turn_file : "";
  }

  void warn_of_missing_lock(const FilesystemPolicy& files) {
    if (lock_failure_.empty() || files.allow_write.empty() || files.turn_file.empty()) return;
    events_.weakening(
        "cannot lock " + files.turn_file + ": " + std::exchange(lock_failure_, {}) +
        ". Protected names are not safe from two servers that write to the same folder together");
  }

  void send_launch(const Policy& policy, const Command& command) {
    const bool brokered = features_.brokered();
    const HomeRules& home = survey_.rules.private_home;
    std::vector<std::string> writable(survey_.writable_roots.begin(), survey_.writable_roots.end());
    if (home_) writable.push_back(home.own_home);
    Environment environment = command.environment;
    for (const std::string& name : survey_.home_plan.dropped_variables) environment.erase(name);
    if (inspector_) TrustFiles::set_variables(command, environment);
    const bool hides =
        !policy.filesystem.deny_read.empty() || !policy.filesystem.secret_files.empty() || home.is_on();
    options_ = {
        .brokered = brokered,
        .observe_reads = hides || policy.limits.open_files,
        .allow_all_unix_sockets = policy.sockets.allow_all,
        .allow_nested_user_namespaces = policy.allow_nested_user_namespaces,
        .shares_process_group = command.keep_terminal,
        .limits = policy.limits,
        .observe_probes = home.is_on() || policy.filesystem.observes_probes || policy.filesystem.asks_at_stat,
        .asks_access = static_cast<bool>(events_.ask_access),
        .asks_at_stat = events_.ask_access && policy.filesystem.asks_at_stat};
    const control::Launch launch{
        .rules = survey_.rules,
        .writable_roots = std::move(writable),
        .mounts = screened_.with_copies(planner_.plan()),
        .working_directory = survey_.working_directory,
        .landlock_abi = features_.landlock_abi,
        .architecture = native_architecture(),
        .options = options_,
        .arguments = command.arguments,
        .environment =
            sandbox_environment(with_browser_variables(std::move(environment), bool(events_.sign_in)),
                                survey_.temp_folder, policy.network.proxy_variables, !brokered),
        .rename_lock_file = usable_lock_file(policy.filesystem),
        .grantable_folders = brokered && policy.filesystem.expects_new_grants ? grantable_folders()
                                                                              : std::vector<std::string>(),
    };
    for (const auto* folders :
         {&launch.writable_roots, &launch.grantable_folders, &launch.rules.private_folders})
      landlock_folders_.insert(folders->begin(), folders->end());
    for (const std::string& notice : home_ ? home_->prepare(launch.mounts) : std::vector<std::string>())
      events_.notice(notice);
    control::send_launch(channel(), launch);

    // Init cannot start the command before it has the filters, so a callback that throws still stops the
    // launch.
    events_.debug("Landlock ABI " + std::to_string(features_.landlock_abi) + ", " +
                  std::to_string(launch.mounts.size()) + " mounts");
    for (const MountStep& step : launch.mounts)
      events_.debug("mount " + std::string(name_of(step.kind)) + " " + step.path);
    const auto observed = brokered ? observed_syscalls(launch.options) : std::vector<SyscallMatch>();
    control::send_filters(channel(), {.for_command = build_command_filter(launch.options, observed),
                                      .for_init = build_allow_list(init_syscalls())});
  }

  void read_messages() {
    // More than the socket can queue, so all that was waiting is read. Bounded, so a flood cannot stall the
    // loop.
    constexpr int kBatch = 1024;
    try {
      for (int count = 0; count < kBatch && watch_; ++count) {
        control::Packet packet = control::receive_packet(channel(), control::Wait::no);
        if (packet.status == control::Packet::Status::try_again) return;
        if (packet.status == control::Packet::Status::closed) return finish();
        dispatch(packet.decode<control::FromInit>());
      }
    } catch (const control::ProtocolError& error) {
      events_.notice(std::string("the sandbox was ended, because its init sent an ") + error.what());
      finish();
    }
  }

  void dispatch(control::FromInit message) {
    const Phase before = std::exchange(phase_, control::next_phase(phase_, message));
    if (const auto* failed = std::get_if<control::Failed>(&message); failed && before != Phase::running)
      throw failed->lacks_namespaces ? with_namespace_advice(failed->reason)
                                     : Error(failed->reason, failed->exit_status);
    std::visit([this](auto& alternative) { handle(std::move(alternative)); }, message);
  }

  void handle(control::Ready ready) {
    network_.emplace(loop_, policy_.network, events_, ready, init_.channel(),
                     inspector_ ? inspector_->channel() : Fd());
    MountHelper helper({.user_namespace = std::move(ready.user_namespace),
                        .mount_namespace = std::move(ready.mount_namespace),
                        .propagation = propagation_for(features_.brokered())},
                       std::move(ready.root_folder));
    const FilesystemPolicy& files = policy_.filesystem;
    keeper_.emplace(loop_, survey_, planner_, static_cast<size_t>(files.search_depth),
                    WatchBudget(files.turn_file), std::move(helper), home_.get(), screened_,
                    file_ids_at_launch_, events_);
    refusals_.emplace(survey_, rules_version_, *keeper_, screened_, events_);
  }

  void handle(control::Started /*started*/) {}
  void handle(const control::Failed& failed) {
    events_.notice("the sandbox's init failed: " + failed.reason);
  }
  void handle(control::Exited exited) { wait_status_ = exited.wait_status; }
  void handle(const Violation& violation) { events_.violation(violation); }
  void handle(control::ConnectTcp request) { network_->on_connect(std::move(request)); }
  void handle(control::ConnectHostSocket request) { host_requests_.connect(std::move(request)); }

  void handle(control::RenameOnHost request) {
    const std::vector paths{request.from, request.to};
    host_requests_.rename(std::move(request), [&] { keeper_->renew(paths); });
  }

  void handle(const control::ChangeOnHost& request) {
    host_requests_.change(request, [&] { keeper_->renew({request.path}); });
  }

  void handle(const control::Probed& probed) const { refusals_->handle(probed); }

  void handle(control::AccessRefused refused) {
    // The command's own exec cannot wait for an answer, because the loop does not run before it.
    if (phase_ != Phase::running) refused.rules_version.reset();
    refusals_->handle(std::move(refused));
  }

  void handle(control::Bound bound) const {
    if (!network_->publishes(bound.port)) events_.listening(bound.port);
  }

  void handle(const control::FollowHostMounts& request) {
    keeper_->follow_host_mounts();
    control::reply_to(request, {});
  }

  void handle(const control::MountReopenedPath& request) {
    keeper_->reconcile(request.path);
    control::reply_to(request, {});
  }

  void finish() {
    watch_.reset();
    refusals_.reset();
    keeper_.reset();
    init_.kill_and_wait();
    // The event comes from the loop, and not from `deliver_violations`, whose caller is in the middle of a
    // message.
    const auto timeout = WIFEXITED(wait_status_) ? kDrainTimeout : std::chrono::seconds(0);
    exit_timer_.start(
        {}, [this, deadline = std::chrono::steady_clock::now() + timeout] { announce_exit(deadline); });
  }

  /// Outside a sandbox, the kernel would still deliver what a program wrote to a socket just before it
  /// exited.
  void announce_exit(std::chrono::steady_clock::time_point deadline) {
    if (network_->is_sending() && std::chrono::steady_clock::now() < deadline) {
      exit_timer_.start(std::chrono::milliseconds(1), [this, deadline] { announce_exit(deadline); });
    } else {
      events_.exit(wait_status_);
    }
  }

  Loop& loop_;
  SandboxEvents events_;
  /// As at the launch.
  const Policy policy_;
  const Command command_;
  KernelFeatures features_;
  /// Null unless the policy has secrets or needs requests read.
  std::unique_ptr<InspectorProcess> inspector_;
  HelperProcess init_;
  Survey survey_;
  /// Null without a private home.
  std::unique_ptr<HomeStorage> home_;
  MountPlanner planner_;
  ScreenedFiles screened_;
  MountKeeper::Identities file_ids_at_launch_;
  HostRequests host_requests_;
  FilterOptions options_;
  /// Where init's Landlock domain lets the broker write.
  PathSet landlock_folders_;
  /// See `SurveyOptions::formerly_writable`.
  PathSet ever_writable_;
  /// Why init has no rename lock, until that has been said.
  std::string lock_failure_;
  std::uint64_t rules_version_ = 0;
  Phase phase_ = Phase::setting_up;
  // These three exist from Ready on, which `next_phase` requires before any request.
  std::optional<Network> network_;
  std::optional<MountKeeper> keeper_;
  std::optional<RefusalReports> refusals_;
  std::optional<Watch> watch_;
  Timer exit_timer_;
  /// The status if init is killed before it can report one.
  int wait_status_ = SIGKILL;
};

}  // namespace

std::unique_ptr<RunningSandbox> NamespacesBackend::start(Loop& loop, const Policy& policy,
                                                         const Command& command, SandboxEvents events) const {
  return std::make_unique<NamespacesSandbox>(loop, policy, command, std::move(events));
}

}  // namespace cordon
