#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/init/confinement.hpp"
#include "sandbox/linux/kernel/namespaces.hpp"
#include "sandbox/linux/outside/backend.hpp"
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

KernelFeatures required_features(const LinuxBackend& backend, const Policy& policy) {
  KernelFeatures features = backend.probe(policy);
  backend.require_features(policy, features);
  return features;
}

/// The gateway's side of one sandbox: it plans the launch, and then answers init's messages.
class LinuxSandbox : public RunningSandbox {
 public:
  // The helpers are started before the survey, so that they set themselves up meanwhile.
  LinuxSandbox(const LinuxBackend& backend, Loop& loop, const Policy& policy, const Command& command,
               SandboxEvents events)
      : loop_(loop),
        events_(std::move(events)),
        policy_(policy),
        command_(command),
        features_(required_features(backend, policy)),
        inspector_(needs_inspector(policy.network.inspection)
                       ? std::make_unique<InspectorProcess>(features_.has_namespaces)
                       : nullptr),
        init_(init_program(), command.stdio, features_.has_namespaces),
        survey_(survey_for(policy, command, features_)),
        view_(backend.make_view(
            {loop, policy_, command_, features_, survey_, events_, [this] { send_rules(); }})),
        host_requests_(survey_),
        exit_timer_(loop) {
    const Backend::Description description = backend.describe();
    (description.reason.empty() ? events_.debug : events_.notice)(description.sentence());
    announce_weaknesses(policy);
    load_tls_early(policy.network.parent_proxy);
    send_launch(policy, command);
    while (phase_ != Phase::running) {
      auto message = control::receive<control::FromInit>(channel());
      if (!message) init_.fail_to_start();
      dispatch(std::move(*message));
    }
    watch_.emplace(loop, channel(), Watch::For::reading, [this] { read_messages(); }).set_active(true);
  }

  // The view must outlive the processes that use it.
  ~LinuxSandbox() override { init_.kill_and_wait(); }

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
    if (!refusals_) return;
    Policy policy = policy_;
    policy.filesystem = with_fixed_members(files, policy_.filesystem);
    policy.sockets.allow = sockets.allow;
    for (const FileRule& grant : survey_.rules.allow_write) ever_writable_.insert(grant.pattern.base());
    Survey other = survey_for(policy, command_, features_, ever_writable_);
    require_replaceable(survey_, other, options_);
    std::swap(survey_, other);
    std::string failure;
    try {
      failure = view_->follow_new_rules(other, files.screening);
    } catch (const Error&) {
      std::swap(survey_, other);
      view_->keep_rules();
      throw;
    }
    send_rules();  // After the mounts, or a granted write could fail, or land in a stand-in.
    for_each_new(other.notices, survey_.notices, events_.notice);
    for_each_new(other.weakenings, survey_.weakenings, events_.weakening);
    warn_of_missing_lock(policy.filesystem);
    if (features_.has_namespaces) erase_remounted(landlock_folders_, other.rules, survey_.rules);
    if (!failure.empty()) throw Error(failure);
    require_writable(survey_, landlock_folders_);
  }

  void suspend_grants(SuspendedGrants grants) override {
    if (!refusals_ || grants == survey_.rules.suspended) return;
    if (!options_.brokered) throw Error("without the broker, no grant can be suspended");
    survey_.rules.suspended = std::move(grants);
    send_rules();
  }

 private:
  void send_rules() {
    control::LiveRules rules{.files = survey_.rules, .version = ++rules_version_};
    view_->amend(rules);
    if (control::replace_rules(channel(), rules)) return;
    init_.kill();  // It must not go on under the old ones.
    events_.notice("the sandbox has ended, or was ended because it did not take its new rules");
  }

  int channel() const { return init_.channel().get(); }
  void send_signal(const control::Signal& signal) const { control::send<control::ToInit>(channel(), signal); }

  void announce_weaknesses(const Policy& policy) const {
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
    Environment environment = command.environment;
    for (const std::string& name : survey_.home_plan.dropped_variables) environment.erase(name);
    if (inspector_) TrustFiles::set_variables(command, environment);
    const bool hides =
        !policy.filesystem.deny_read.empty() || !policy.filesystem.secret_files.empty() || home.is_on();
    const FilterOptions options{
        .brokered = brokered,
        .observe_reads = hides || policy.limits.open_files,
        .allow_all_unix_sockets = policy.sockets.allow_all,
        .allow_nested_user_namespaces = policy.allow_nested_user_namespaces,
        .shares_process_group = command.keep_terminal,
        .limits = policy.limits,
        .observe_probes = home.is_on() || policy.filesystem.observes_probes || policy.filesystem.asks_at_stat,
        .asks_access = static_cast<bool>(events_.ask_access),
        .asks_at_stat = events_.ask_access && policy.filesystem.asks_at_stat,
        .makes_sockets = brokered && !features_.can_copy_descriptors};
    control::Launch launch{
        .rules = {},
        .writable_roots = {survey_.writable_roots.begin(), survey_.writable_roots.end()},
        .mounts = {},
        .working_directory = survey_.working_directory,
        .landlock_abi = features_.landlock_abi,
        .architecture = native_architecture(),
        .options = options,
        .arguments = command.arguments,
        .environment =
            sandbox_environment(with_browser_variables(std::move(environment), bool(events_.sign_in)),
                                survey_.temp_folder, policy.network.proxy_variables, !brokered),
        .rename_lock_file = usable_lock_file(policy.filesystem),
        .grantable_folders = brokered && policy.filesystem.expects_new_grants ? grantable_folders()
                                                                              : std::vector<std::string>(),
    };
    FileView::Files files = with_browser_stub(survey_.home_plan.git_files, bool(events_.sign_in));
    if (inspector_) files.merge(inspector_->set_up(policy, command, events_));
    view_->prepare(std::move(files), launch);
    launch.rules = survey_.rules;
    options_ = launch.options;
    for (const auto* folders : {&launch.writable_roots, &launch.grantable_folders})
      landlock_folders_.insert(folders->begin(), folders->end());
    if (features_.has_namespaces)
      landlock_folders_.insert(survey_.rules.private_folders.begin(), survey_.rules.private_folders.end());
    control::send_launch(channel(), launch);

    // Init cannot start the command before it has the filters, so a callback that throws still stops the
    // launch.
    events_.debug("Landlock ABI " + std::to_string(features_.landlock_abi) + ", " +
                  std::to_string(launch.mounts.size()) + " mounts");
    for (const MountStep& step : launch.mounts)
      events_.debug("mount " + std::string(name_of(step.kind)) + " " + step.path);
    const auto observed = brokered ? observed_syscalls(launch.options) : std::vector<SyscallMatch>();
    control::send_filters(channel(), {.for_command = build_command_filter(launch.options, observed),
                                      .for_init = build_allow_list(init_syscalls(options_))});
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
    if (const auto* failed = std::get_if<control::Failed>(&message); failed && before != Phase::running) {
      if (failed->lacks_namespaces) throw NamespacesUnavailable(failed->reason);
      throw Error(failed->reason, failed->exit_status);
    }
    std::visit([this](auto& alternative) { handle(std::move(alternative)); }, message);
  }

  void handle(control::Ready ready) {
    network_.emplace(loop_, policy_.network, events_, ready, init_.channel(),
                     inspector_ ? inspector_->channel() : Fd());
    view_->start(ready);
    refusals_.emplace(survey_, rules_version_, *view_, events_);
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
    host_requests_.rename(std::move(request), [&] { view_->renew(paths); });
  }

  void handle(const control::ChangeOnHost& request) {
    host_requests_.change(request, [&] { view_->renew({request.path}); });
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
    view_->follow_host_mounts();
    control::reply_to(request, {});
  }

  void handle(const control::MountReopenedPath& request) {
    view_->reconcile(request.path);
    control::reply_to(request, {});
  }

  void finish() {
    watch_.reset();
    refusals_.reset();
    view_->stop();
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
  std::unique_ptr<FileView> view_;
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
  // These two exist from Ready on, which `next_phase` requires before any request.
  std::optional<Network> network_;
  std::optional<RefusalReports> refusals_;
  std::optional<Watch> watch_;
  Timer exit_timer_;
  /// The status if init is killed before it can report one.
  int wait_status_ = SIGKILL;
};

}  // namespace

std::unique_ptr<RunningSandbox> LinuxBackend::start(Loop& loop, const Policy& policy, const Command& command,
                                                    SandboxEvents events) const {
  return std::make_unique<LinuxSandbox>(*this, loop, policy, command, std::move(events));
}

}  // namespace cordon
