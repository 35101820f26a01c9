#include "sandbox/linux/landlock/backend.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "sandbox/linux/kernel/landlock.hpp"
#include "sandbox/linux/landlock/run_folder.hpp"
#include "sandbox/linux/outside/home_storage.hpp"
#include "sandbox/linux/outside/host_mounts.hpp"
#include "sandbox/linux/outside/surroundings.hpp"
#include "sandbox/plan/path_plan.hpp"
#include "sandbox/plan/screened_files.hpp"

namespace cordon {
namespace {

constexpr RuleSource::Kind kOutOfView = RuleSource::Kind::out_of_view;

std::optional<control::AccessAnswer> answer_with_copy(const std::string& text, bool is_executable) {
  const Fd file(memfd_create("copy", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), text) || fchmod(file.get(), is_executable ? 0755 : 0644) != 0)
    return std::nullopt;
  Fd copy(open(("/proc/thread-self/fd/" + std::to_string(file.get())).c_str(), O_RDONLY | O_CLOEXEC));
  if (!copy) return std::nullopt;
  return control::AccessAnswer{.error = control::AccessRefused::kIsShown, .copy = std::move(copy)};
}

/// The broker gives the command its view, by a `PathMap` among the rules.
class FolderView : public FileView {
 public:
  explicit FolderView(Inputs inputs)
      : in_(std::move(inputs)),
        run_folder_(in_.policy.limits.memory_mib.has_value()),
        home_(in_.survey.home_plan.storage.empty() ? nullptr : std::make_unique<HomeStorage>(in_.survey)),
        screened_(in_.policy.filesystem.screening, in_.survey.rules) {
    fixed_.run_folder = run_folder_.path();
    if (home_) fixed_.home_copy = in_.survey.home_plan.copy();
  }

  void prepare(Files files, control::Launch& launch) override {
    FilterOptions& options = launch.options;
    options.has_namespaces = false;
    options.observe_reads = true;
    options.judges_signals = !landlock_scopes_signals();
    // Programs look before they open, and only the broker can find these files. A hidden one needs no clue:
    // the kernel finds it, and the open that follows is reported.
    const FilesystemPolicy& wanted = in_.policy.filesystem;
    options.observe_probes =
        wanted.private_home || wanted.private_tmp || !files.empty() || options.asks_at_stat;

    files.merge(generated_files(in_.policy, home_ ? fixed_.home_copy : in_.policy.home, false));
    for (const auto& file : files) fixed_.generated.push_back(file.first);
    for (const Files* list : {&files, &in_.survey.replacements}) {
      for (const auto& [path, text] : *list) run_folder_.add_file(path, text);
    }
    for (const std::string& folder : in_.survey.rules.private_folders) run_folder_.add_folder(folder);
    complete_rules();
    run_folder_.add_folder(in_.survey.rules.path_map.stand_ins().substr(run_folder_.path().size()));
    in_.survey.rules.path_map.runnable = fixed_.runnable = find_runnable(in_.survey);
    if (home_) tell(home_->prepare(plan_home_symlinks(in_.survey)));
    for (std::string& variable : launch.environment) point_at_real_path(variable);
  }

  void start(control::Ready& /*ready*/) override {
    host_mount_watch_.emplace(in_.loop, [this] { follow_host_mounts(); });
  }
  void stop() override { host_mount_watch_.reset(); }

  std::string follow_new_rules(const Survey& before, const Screening& screening) override {
    for (const auto& [path, text] : in_.survey.replacements) {
      if (const auto old = before.replacements.find(path);
          old == before.replacements.end() || old->second != text)
        run_folder_.add_file(path, text);
    }
    complete_rules();
    screened_.follow_new_rules(screening);
    if (!home_) return {};
    const std::vector<MountStep> needed = plan_home_symlinks(in_.survey);
    std::vector<MountStep> stale = plan_home_symlinks(before);
    std::erase_if(stale, [&](const MountStep& step) {
      return std::ranges::count(needed, step.path, &MountStep::path) > 0;
    });
    for (MountStep& step : stale) step.kind = MountStep::Kind::unmount;
    tell(home_->clear_unmounted(stale));
    tell(home_->add_mount_points(needed));
    return {};
  }

  void follow_host_mounts() override {
    const PathSet before = second_names_;
    const std::vector<HostMountChange> changes = host_mounts_.take_changes();
    for (const HostMountChange& change : changes) {
      if (!change.must_be_covered) {
        second_names_.erase(change.point);
      } else if (second_names_.insert(change.point).second) {
        in_.events.notice(second_name_notice(change.point));
      }
    }
    if (second_names_ != before) in_.send_rules();
  }

  void amend(control::LiveRules& rules) const override {
    for (const std::string& point : second_names_)
      rules.files.deny_read.push_back(
          {PathPattern(point), {kOutOfView, "a second name of a hidden or protected path"}});
  }

  /// The broker finds it in the run folder by itself.
  std::optional<control::AccessAnswer> show_replacement(const std::string& /*path*/) override {
    return std::nullopt;
  }

  std::optional<control::AccessAnswer> show_screened(const std::string& path) override {
    const MountStep copy = screened_.with_copies({{.kind = MountStep::Kind::cover, .path = path}}).front();
    return screened_.is_shown(path) ? answer_with_copy(copy.text, copy.is_executable) : std::nullopt;
  }

  control::AccessAnswer make_passable(const std::string& /*folder*/) override {
    return {.error = control::AccessRefused::kIsShown};
  }

 private:
  void tell(const std::vector<std::string>& notices) const {
    for (const std::string& notice : notices) in_.events.notice(notice);
  }

  /// Adds what takes the place of mounts to a new survey.
  void complete_rules() {
    FileRules& rules = in_.survey.rules;
    deny_run_folders(rules, in_.survey.host_mounts);
    // Its mode hides it, but not while another launch opens it.
    if (const std::string& lock = in_.policy.filesystem.turn_file; !lock.empty())
      rules.deny_read.push_back({PathPattern(trace_path(lock).real), {kOutOfView, "Cordon's rename lock"}});
    rules.path_map = fixed_;
    plan_path_map(in_.survey);
  }

  /// For HOME, TMPDIR and the like, so that the kernel finds those files too.
  void point_at_real_path(std::string& variable) const {
    const size_t start = variable.find('=') + 1;
    if (home_ && variable.starts_with("HOME=")) {
      variable.replace(start, npos, fixed_.home_copy);
    } else if (const std::string value = variable.substr(start);
               value.starts_with('/') && value == normal_path(value)) {
      variable.replace(start, npos, place_of(in_.survey.rules, value).real);
    }
  }

  const Inputs in_;
  RunFolder run_folder_;
  /// Null without a private home.
  std::unique_ptr<HomeStorage> home_;
  ScreenedFiles screened_;
  HostMountChanges host_mounts_{in_.survey};
  std::optional<HostMountWatch> host_mount_watch_;
  /// The parts of the map that no change of the rules changes.
  PathMap fixed_;
  /// See `HostMountChange::must_be_covered`.
  PathSet second_names_;
};

}  // namespace

void LandlockBackend::require_features(const Policy& /*policy*/, const KernelFeatures& features) const {
  if (!features.brokered())
    throw Error("the landlock back end cannot run here, because " + features.why_no_broker);
}

std::unique_ptr<FileView> LandlockBackend::make_view(FileView::Inputs inputs) const {
  return std::make_unique<FolderView>(std::move(inputs));
}

}  // namespace cordon
