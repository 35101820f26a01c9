#include "sandbox/linux/namespaces/backend.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/error.hpp"
#include "sandbox/linux/namespaces/mount_keeper.hpp"
#include "sandbox/linux/outside/surroundings.hpp"

namespace cordon {
namespace {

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

/// Why `next`, though it has replaced `before`, does not work in full. Empty if it does.
std::string check_mounts_take_effect(const Survey& before, const Survey& next) {
  const Components working = components_of(next.working_directory);
  if (before.rules.hidden_by(working) && !next.rules.hidden_by(working))
    return "the server is in a stand-in for its working directory, which was hidden";
  for (const auto& [path, site] : before.sites) {
    if (site.keep_visible && site.type != FileType::missing && next.rules.private_home.is_own_copy(path) &&
        !before.rules.private_home.is_own_copy(path))
      return "the server's own copy of " + path + " is under the mount of the real one";
  }
  return {};
}

class MountView : public FileView {
 public:
  explicit MountView(Inputs inputs)
      : in_(std::move(inputs)),
        home_(in_.survey.home_plan.storage.empty() ? nullptr : std::make_unique<HomeStorage>(in_.survey)),
        screened_(in_.policy.filesystem.screening, in_.survey.rules),
        file_ids_at_launch_(MountKeeper::identify(in_.survey)) {}

  void prepare(Files files, control::Launch& launch) override {
    const bool brokered = in_.features.brokered();
    if (!brokered) announce_reduced_mode();
    files.merge(generated_files(in_.policy, in_.policy.home));
    MountExtras extras{.terminal = terminal_of(in_.command),
                       .generated_files = std::move(files),
                       .own_proc = in_.features.own_proc,
                       .pin_folders = !brokered};
    if (home_ && !brokered) extras.writable_in_home = home_->dot_folders();
    launch.mounts = screened_.with_copies(planner_.emplace(in_.survey, std::move(extras)).plan());
    if (!home_) return;
    launch.writable_roots.push_back(in_.survey.rules.private_home.own_home);
    for (const std::string& notice : home_->prepare(launch.mounts)) in_.events.notice(notice);
  }

  void start(control::Ready& ready) override {
    if (!ready.namespaces) throw control::ProtocolError("it has no namespaces");
    MountHelper helper({.user_namespace = std::move(ready.namespaces->user_namespace),
                        .mount_namespace = std::move(ready.namespaces->mount_namespace),
                        .propagation = propagation_for(in_.features.brokered())},
                       std::move(ready.namespaces->root_folder));
    const FilesystemPolicy& files = in_.policy.filesystem;
    keeper_.emplace(in_.loop, in_.survey, *planner_, static_cast<size_t>(files.search_depth),
                    WatchBudget(files.turn_file), std::move(helper), home_.get(), screened_,
                    file_ids_at_launch_, in_.events);
  }

  void stop() override { keeper_.reset(); }

  std::string follow_new_rules(const Survey& before, const Screening& screening) override {
    const std::string failure = keeper_->follow_new_rules(screening);
    return failure.empty() ? check_mounts_take_effect(before, in_.survey) : failure;
  }

  std::optional<control::AccessAnswer> show_replacement(const std::string& path) override {
    return shown_if(keeper_->shows_replacement(path));
  }

  std::optional<control::AccessAnswer> show_screened(const std::string& path) override {
    if (screened_.contains(path)) keeper_->follow_screened_files();
    return shown_if(screened_.is_shown(path));
  }

  control::AccessAnswer make_passable(const std::string& folder) override {
    keeper_->add_stand_in(folder);
    return {};
  }

  void keep_rules() override { keeper_->keep_rules(); }
  void follow_host_mounts() override { keeper_->follow_host_mounts(); }
  void reconcile(const std::string& path) override { keeper_->reconcile(path); }
  void renew(const std::vector<std::string>& paths) override { keeper_->renew(paths); }
  void amend(control::LiveRules& rules) const override {
    rules.has_shadowed_folders = keeper_->has_shadowed_folders();
  }

 private:
  static std::optional<control::AccessAnswer> shown_if(bool is_shown) {
    if (!is_shown) return std::nullopt;
    return control::AccessAnswer{.error = control::AccessRefused::kIsShown};
  }

  void announce_reduced_mode() const {
    const Policy& policy = in_.policy;
    in_.events.weakening(
        "running without the broker, because " + in_.features.why_no_broker +
        ". Protected names and denyWrite rules hold only for paths that exist now, and as "
        "names or globs only down to " +
        std::to_string(policy.filesystem.search_depth) +
        " levels under a grant; symlinks are not checked; new mounts arrive late; " +
        (policy.sockets.allow_all ? "" : "all Unix sockets are refused; ") +
        "only programs that use proxy variables reach the network; file and syscall refusals "
        "are not reported");
    if (home_) {
      in_.events.weakening(
          "without the broker, the server can write only in the folders that its private home has already, "
          "such as ~/.config, and a .env file is hidden only if it exists now");
    }
    if (in_.features.landlock_abi < 2)
      in_.events.weakening("without Landlock, the host's FIFOs can be written");
    if (std::any_of(in_.command.stdio.begin(), in_.command.stdio.end(), is_regular_file))
      in_.events.weakening(
          "without the broker, a file that is a standard stream is not held by the write rules");
  }

  const Inputs in_;
  /// Null without a private home.
  std::unique_ptr<HomeStorage> home_;
  ScreenedFiles screened_;
  MountKeeper::Identities file_ids_at_launch_;
  std::optional<MountPlanner> planner_;
  std::optional<MountKeeper> keeper_;
};

}  // namespace

void NamespacesBackend::require_features(const Policy& policy, const KernelFeatures& features) const {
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
}

std::unique_ptr<FileView> NamespacesBackend::make_view(FileView::Inputs inputs) const {
  return std::make_unique<MountView>(std::move(inputs));
}

}  // namespace cordon
