#include "gateway/report/remedy.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "gateway/cli/own_program.hpp"
#include "gateway/report/path_glob.hpp"
#include "profiles/grants.hpp"

namespace cordon {
namespace {

/// The server chose the name, so it must not become a glob. A path that exists and has no `*` needs no
/// escapes, because such a rule is taken literally.
std::string rule_for(const std::string& path) {
  return contains(path, "*") || type_at(path) == FileType::missing ? literal_rule(path) : path;
}

/// Whether a system call changes the folder that lists its target: link, symlink, unlink, rename and their
/// `at` forms, and rmdir.
bool changes_parent(std::string_view system_call) {
  return contains(system_call, "link") || contains(system_call, "rename") || system_call == "rmdir";
}

bool user_could_write(std::string path) {
  while (type_at(path) == FileType::missing) path = parent_of(path);
  return path != "/" && access(path.c_str(), W_OK) == 0;
}

}  // namespace

const SensitivePaths& Remedies::sensitive() {
  if (sensitive_) return *sensitive_;
  SensitivePaths& paths = sensitive_.emplace(config_.folders);
  const Settings::ParentProxy& proxy = config_.settings.network.parent_proxy;
  for (const Settings::Text* field : {&proxy.http, &proxy.https, &proxy.no_proxy}) {
    for (const auto& entry : field->entries) {
      if (entry.origin.layer == Origin::Layer::file) paths.add(entry.origin.name);
    }
  }
  return paths;
}

/// Servers often save by renaming a new file into place, which needs the folder. A folder that holds
/// credential stores is not proposed.
std::string Remedies::folder_to_grant(const Violation& violation) {
  const std::string& target = violation.target;
  std::string folder = parent_of(target);
  if (violation.grant == Grant::write_folder) return folder;
  // A commit in a worktree writes all over the main repository's folder.
  if (const size_t git = target.find("/.git/"); git != std::string::npos)
    return target.substr(0, git) + "/.git";
  if (type_at(target) == FileType::folder && !changes_parent(violation.operation)) {
    return target;
  }
  const bool is_too_wide = sensitive().holds_stores(folder) || sensitive().affects_programs(folder);
  return is_too_wide && name_of(target) != "#tmpfile" ? target : folder;
}

ProfileGrants Remedies::grants_for(const Violation& violation) {
  const Grant grant = violation.grant;
  if (grant == Grant::host) return {{GrantKind::host, violation.target}};
  // The checks below would wait for a dead mount, at the target or above it.
  if (has_remote_mounts() && !trace_unless_silent(violation.target + "/x")) return {};
  if (grant == Grant::none || sensitive().is_never_proposed(violation.target)) return {};
  const bool writes = grant != Grant::read && grant != Grant::socket;
  const bool reads =
      grant == Grant::read || grant == Grant::read_and_write || grant == Grant::read_and_write_folder;
  const std::string path =
      writes && grant != Grant::read_and_write ? folder_to_grant(violation) : violation.target;
  if (sensitive().is_never_proposed(path) ||
      (writes && (sensitive().affects_programs(path) || !user_could_write(path))))
    return {};
  ProfileGrants grants;
  if (reads) grants.push_back({GrantKind::read, rule_for(path)});
  if (writes) grants.push_back({GrantKind::write, rule_for(path)});
  if (grant == Grant::socket) grants.push_back({GrantKind::socket, rule_for(path)});
  return grants;
}

bool Remedies::is_hidden_by_glob(const std::string& path) {
  if (!hiding_globs_) {
    hiding_globs_.emplace();
    for (const std::string& rule : config_.policy.filesystem.deny_read) {
      const auto [base, glob] = PathGlob::split(rule);
      if (glob.empty()) continue;
      hiding_globs_->emplace_back(
          trace_path(expand_path(base, config_.folders.working, config_.folders.home)).real, glob);
    }
  }
  const Components components = components_of(path);
  return std::ranges::any_of(*hiding_globs_,
                             [&](const PathPattern& glob) { return glob.match(components).has_value(); });
}

GrantAdvice Remedies::advice_for(const Violation& violation) {
  GrantAdvice advice{.grants = {}, .ran_with_settings = !config_.settings_file.empty()};
  try {
    advice.grants = grants_for(violation);
    const bool reads = std::ranges::count(advice.grants, GrantKind::read, &ProfileGrant::kind) > 0;
    advice.hidden_by_glob = reads && is_hidden_by_glob(violation.target);
  } catch (const SilentMount&) {
    // The refusal is still reported.
  }
  return advice;
}

const std::string& Remedies::program() {
  if (!program_.empty()) return program_;
  const auto own = find_own_program(current_environment(), config_.folders.working);
  return program_ = !own || own->is_in_search_path ? "cordon" : shell::quote(own->path);
}

std::string Remedies::command_for(const ProfileGrants& grants) {
  if (grants.empty()) return {};
  if (!config_.settings_file.empty() && trace_path(config_.settings_file).type != FileType::other) return {};
  std::string options =
      config_.settings_file.empty() ? "" : " --settings " + shell::quote(config_.settings_file);
  for (const ProfileGrant& grant : grants)
    options.append(" ").append(grant.option().flag).append(" ").append(shell::quote(grant.value));
  const std::string server = shell::quote(config_.server);
  return program() + " allow" +
         (config_.server.starts_with('-') ? options + " -- " + server : " " + server + options);
}

}  // namespace cordon
