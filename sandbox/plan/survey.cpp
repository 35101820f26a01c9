#include "sandbox/plan/survey.hpp"

#include <algorithm>

#include "sandbox/plan/device_search.hpp"
#include "sandbox/plan/env_file_search.hpp"
#include "sandbox/plan/file_search.hpp"
#include "sandbox/plan/rule_resolver.hpp"

namespace cordon {
namespace {

void note_useless_grants(ResolvedPolicy& resolved) {
  for (const FileRule& grant : resolved.rules.allow_write) {
    const auto denial = resolved.rules.write_denied_by(components_of(grant.pattern.base()), FileType::folder);
    if (!denial) continue;
    const RuleSource& cause = denial->rule->source;
    if (cause.kind == RuleSource::Kind::protected_name || cause.kind == RuleSource::Kind::own_file)
      resolved.notices.push_back(grant.source.label() + " grants nothing (" + cause.label() + ")");
  }
}

std::map<std::string, MountSite> mount_sites(const ResolvedPolicy& resolved, bool brokered) {
  std::map<std::string, MountSite> sites;
  for (const auto& [role, path, type] : resolved.paths) {
    // The private home hides the host's file there already, so it needs neither a mount nor a watch.
    const bool is_denial = role == RulePath::Role::hidden || role == RulePath::Role::write_denied;
    const HomeRules& home = resolved.rules.private_home;
    if (is_denial && home.hiding_rule(components_of(parent_of(path)), FileType::folder) != nullptr &&
        home.hiding_rule(components_of(path), FileType::folder) != nullptr)
      continue;
    MountSite& site = sites[path];
    site.type = type;
    site.keep_visible |= role == RulePath::Role::granted || role == RulePath::Role::needed;
    site.needs_stand_in |= role == RulePath::Role::stand_in;
    // Without the broker, mounts alone hold the write rules, and saving a file by rename removes its mount.
    site.watched |= role == RulePath::Role::hidden || role == RulePath::Role::granted || !brokered;
  }
  return sites;
}

/// Mounting over a folder waits for every lookup in it, and one in a dead mount never ends.
void avoid_silent_mounts(ResolvedPolicy& resolved, const SurveyOptions& options) {
  for (const MountTable::Mount& mount : resolved.host_mounts.mounts()) {
    const auto is_there = [&](const RulePath& site) { return site.path == mount.point; };
    if (!is_remote_mount(mount.point) || std::ranges::none_of(resolved.paths, is_there) ||
        !is_silent_mount(mount.point))
      continue;
    std::erase_if(resolved.paths, is_there);
    if (options.has_mounts) resolved.weakenings.push_back(no_mount_notice(mount.point));
  }
}

void note_silent_mounts(ResolvedPolicy& resolved, const SurveyOptions& options) {
  for (const std::string& point : known_silent_mounts()) {
    const auto is_above = [&](const FileRule& glob) {
      return glob.pattern.may_match_under(components_of(point));
    };
    const bool needs_mounts =
        !options.brokered ||
        (options.has_mounts && std::ranges::any_of(resolved.rules.read_globs(), is_above));
    (needs_mounts ? resolved.weakenings : resolved.notices)
        .push_back(SilentMount(point).what() +
                   std::string(", so it is not searched for files to hide or protect"));
  }
}

/// Containers bind single files such as /etc/resolv.conf. Once the source is deleted, the only way to put
/// another file in its place is to build its folder anew.
void avoid_unlinked_mounts(Survey& survey, const std::vector<std::string>& generated_files) {
  for (const MountTable::Mount& mount : survey.host_mounts.mounts()) {
    const std::string folder = parent_of(mount.point);
    const auto is_replaced = [&](const std::string& path) {
      return std::ranges::count(generated_files, path) > 0 || survey.rules.hidden_by(components_of(path));
    };
    // A tmpfs could not take the writes of a granted folder. The launch then fails, and names the file.
    if (!mount.is_unlinked() || !is_replaced(mount.point) || folder == "/" || is_replaced(folder) ||
        is_within_any(folder, survey.writable_roots))
      continue;
    survey.sites[folder].type = FileType::folder;
    survey.sites[folder].is_rebuilt = true;
    walk(folder, 1, [&](const std::string& path, FileType type) {
      if (is_replaced(path)) return;
      if (type == FileType::symlink)
        return survey.symlinks.push_back({path, read_symlink(path).value_or("")});
      survey.sites.insert_or_assign(path, MountSite{.type = type,
                                                    .keep_visible = true,
                                                    .watched = true,
                                                    .is_rebuilt = survey.sites[path].is_rebuilt});
    });
  }
}

}  // namespace

std::string no_mount_notice(const std::string& point) {
  return SilentMount(point).what() +
         std::string(", so it gets no mount, and only the broker applies its rules");
}

Survey survey_host(const Policy& policy, const SurveyOptions& options) {
  const KnownTypes known(KnownTypes::Of::everything);
  ResolvedPolicy resolved = resolve_rules(policy, options);
  search_files(resolved, static_cast<size_t>(policy.filesystem.search_depth), options);
  search_env_files(resolved, options);
  search_devices(resolved, policy.filesystem.allow_devices);
  note_useless_grants(resolved);
  avoid_silent_mounts(resolved, options);
  note_silent_mounts(resolved, options);
  auto sites = mount_sites(resolved, options.brokered);
  Survey survey{.rules = std::move(resolved.rules),
                .sites = std::move(sites),
                .symlinks = std::move(resolved.symlinks),
                .writable_roots = std::move(resolved.writable_roots),
                .working_directory = std::move(resolved.working_directory),
                .temp_folder = std::move(resolved.temp_folder),
                .host_mounts = std::move(resolved.host_mounts),
                .notices = std::move(resolved.notices),
                .weakenings = std::move(resolved.weakenings),
                .home_plan = std::move(resolved.home_plan),
                .devices = std::move(resolved.devices)};
  for (const auto& [path, text] : policy.filesystem.secret_files) {
    const Trace file = trace_path(path);
    if (!text || file.type != FileType::other) continue;
    survey.replacements[file.real] = *text;
    survey.sites[file.real] = {.type = file.type, .watched = true};
    survey.symlinks.insert(survey.symlinks.end(), file.symlinks.begin(), file.symlinks.end());
  }
  if (options.has_mounts) avoid_unlinked_mounts(survey, options.generated_files);
  return survey;
}

}  // namespace cordon
