#include "sandbox/plan/survey.hpp"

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

std::map<std::string, MountSite> mount_sites(const std::vector<RulePath>& paths, bool brokered) {
  std::map<std::string, MountSite> sites;
  for (const auto& [role, path, type] : paths) {
    MountSite& site = sites[path];
    site.type = type;
    site.keep_visible |= role == RulePath::Role::granted || role == RulePath::Role::needed;
    // Without the broker, mounts alone hold the write rules, and saving a file by rename removes its mount.
    site.watched |= role == RulePath::Role::hidden || role == RulePath::Role::granted || !brokered;
  }
  return sites;
}

}  // namespace

Survey survey_host(const Policy& policy, const SurveyOptions& options) {
  ResolvedPolicy resolved = resolve_rules(policy, options);
  search_files(resolved, static_cast<size_t>(policy.filesystem.search_depth), options);
  note_useless_grants(resolved);
  return {.rules = std::move(resolved.rules),
          .sites = mount_sites(resolved.paths, options.brokered),
          .symlinks = std::move(resolved.symlinks),
          .writable_roots = std::move(resolved.writable_roots),
          .working_directory = std::move(resolved.working_directory),
          .temp_folder = std::move(resolved.temp_folder),
          .notices = std::move(resolved.notices)};
}

}  // namespace cordon
