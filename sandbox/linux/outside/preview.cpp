#include <algorithm>

#include "base/environment.hpp"
#include "base/search_path.hpp"
#include "sandbox/linux/outside/backend.hpp"
#include "sandbox/linux/outside/surroundings.hpp"
#include "sandbox/net/gate.hpp"
#include "sandbox/plan/mount_plan.hpp"
#include "sandbox/plan/repository_search.hpp"
#include "sandbox/plan/screened_files.hpp"
#include "sandbox/policy/devices.hpp"
#include "sandbox/policy/file_access.hpp"

namespace cordon {
namespace {

/// The path as it reads at each symlink on the way, as the broker's resolver would record it.
std::vector<std::string> aliases_of(const std::string& path, const Trace& trace) {
  std::vector<std::string> aliases;
  std::string current = normal_path(path);
  for (const Symlink& symlink : trace.symlinks) {
    if (!is_within(current, symlink.path)) current = symlink.path;
    aliases.push_back(current);
    current =
        normal_path(join_path(parent_of(symlink.path), symlink.target) + current.substr(symlink.path.size()));
  }
  return aliases;
}

/// Without mounts, the broker gives the command the same view, so their plan describes it too.
class LinuxPreview : public Preview {
 public:
  LinuxPreview(const LinuxBackend& backend, const Policy& policy, const Command& command)
      : network_(policy.network),
        backend_(backend.describe()),
        features_(backend.probe(policy)),
        survey_(survey_for(policy, command, features_)),
        screened_(policy.filesystem.screening, survey_.rules),
        mounts_(screened_.with_copies(MountPlanner(survey_, {}).plan())) {}

  std::vector<std::string> notices() const override {
    std::vector<std::string> notices = survey_.weakenings;
    notices.insert(notices.end(), survey_.notices.begin(), survey_.notices.end());
    if (!backend_.reason.empty()) notices.push_back(backend_.sentence());
    if (!features_.brokered())
      notices.push_back("the broker cannot run here, because " + features_.why_no_broker);
    return notices;
  }

  FileVerdicts check_path(const std::string& absolute_path) const override {
    const Trace trace = trace_path(absolute_path);
    const std::vector<std::string> aliases = aliases_of(absolute_path, trace);
    const HomeRules& home = survey_.rules.private_home;
    if (home.is_own_copy(trace.real)) {
      const auto own = [](Grant grant) {
        return Verdict{.rule = std::string(kOwnCopyRule),
                       .grant = grant,
                       .source = RuleSource{RuleSource::Kind::users_folder}};
      };
      return {trace.real, own(Grant::read), own(Grant::write)};
    }
    FileAccess access{.act = FileAccess::Act::read,
                      .path = trace.real,
                      .type = trace.type == FileType::folder ? FileType::folder : FileType::other,
                      .aliases = aliases};
    const bool is_masked = survey_.replacements.contains(trace.real);
    const bool is_copy = is_masked || screened_.is_shown(trace.real);
    const Verdict read =
        is_copy ? Verdict{.allowed = true,
                          .rule = is_masked ? "as a copy with placeholders"
                                            : "it is hidden only while it may hold a secret"}
                : verdict_on(survey_.rules, access, home.is_on() ? home.shown : survey_.rules.allow_read,
                             "no filesystem.denyRead rule applies");
    if (const auto masked = verdict_of_mount(trace.real); masked && read.allowed && !is_copy)
      return {trace.real, *masked, *masked};
    access.act = FileAccess::Act::write;
    // As the broker does.
    FileRules rules = survey_.rules;
    for (std::string folder = trace.real; folder != "/";) {
      folder = parent_of(folder);
      if (auto extended = with_repository_rules(rules, folder)) rules = std::move(*extended);
    }
    return {trace.real, read, verdict_on(rules, access, rules.allow_write, "a private folder")};
  }

  Verdict check_destination(const Destination& to) const override {
    const auto refusal = cordon::check_destination(network_, to);
    return refusal ? Verdict::from(*refusal) : Verdict{.allowed = true, .rule = {}};
  }

 private:
  /// If the access is allowed, the reason is the first of `grants` that matches, or else `default_reason`.
  static Verdict verdict_on(const FileRules& rules, const FileAccess& access, const RuleList& grants,
                            const std::string& default_reason) {
    if (const auto refusal = check_access(rules, access)) return Verdict::from(*refusal);
    const auto grant = std::ranges::find_if(grants, [&](const FileRule& rule) {
      return rule.pattern.match(components_of(access.path)).has_value();
    });
    if (grant == grants.end()) return {.allowed = true, .rule = default_reason};
    return {.allowed = true, .rule = grant->source.label(), .source = grant->source};
  }

  /// `nullopt` where the sandbox sees the host's file.
  std::optional<Verdict> verdict_of_mount(const std::string& path) const {
    const auto mount = std::find_if(mounts_.rbegin(), mounts_.rend(),
                                    [&](const MountStep& step) { return is_within(path, step.path); });
    using enum MountStep::Kind;
    if (mount->kind == read_only || mount->kind == writable) return std::nullopt;
    if (mount->kind == home || mount->kind == stand_in) return std::nullopt;
    if (mount->kind == device)
      return Verdict{.allowed = true,
                     .rule = is_standard_device(path) ? "a standard device" : "filesystem.allowDevices"};
    return Verdict{.rule = "the sandbox has its own " + mount->path + ", and does not see the host's"};
  }

  NetworkPolicy network_;
  Backend::Description backend_;
  KernelFeatures features_;
  Survey survey_;
  ScreenedFiles screened_;
  std::vector<MountStep> mounts_;
};

}  // namespace

Survey survey_for(const Policy& policy, const Command& command, const KernelFeatures& features,
                  const PathSet& formerly_writable) {
  SurveyOptions options{.programs = command.also_runs,
                        .search_path = value_of(command.environment, "PATH", kDefaultSearchPath),
                        .brokered = features.brokered(),
                        .environment = command.environment,
                        .arguments = command.arguments,
                        .formerly_writable = formerly_writable,
                        .has_mounts = features.has_namespaces};
  if (options.has_mounts) {
    for (const auto& file : generated_files(policy, policy.home))
      options.generated_files.push_back(file.first);
  }
  options.programs.push_back(command.arguments.front());
  return survey_host(policy, options);
}

std::unique_ptr<Preview> LinuxBackend::preview(const Policy& policy, const Command& command) const {
  return std::make_unique<LinuxPreview>(*this, policy, command);
}

}  // namespace cordon
