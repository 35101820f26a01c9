#include "gateway/report/remedy.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "gateway/cli/own_program.hpp"
#include "profiles/grants.hpp"
#include "profiles/path_glob.hpp"
#include "profiles/ways_out.hpp"
#include "sandbox/policy/refusal.hpp"

namespace cordon {
namespace {

/// The server chose the name, so it must not become a glob. A path that exists and has no `*` needs no
/// escapes, because such a rule is taken literally.
std::string rule_for(const std::string& path) {
  return contains(path, "*") || type_at(path) == FileType::missing ? literal_rule(path) : path;
}

/// SQLite keeps its journal beside the file.
bool is_database(const std::string& path) {
  constexpr std::string_view kHeader = "SQLite format 3";
  return read_file(path, kHeader.size()).value_or("").starts_with(kHeader);
}

/// The address that /etc/hosts gives a name, if that is loopback. No resolver is asked about a refused name.
std::optional<Address> loopback_address_of(const Host& name) {
  const std::string table = read_file("/etc/hosts").value_or("");
  for (const std::string_view line : split(table, "\n")) {
    const auto words = split(line.substr(0, line.find('#')), " \t\r");
    const auto is_name = [&](std::string_view word) { return equals_ignoring_case(word, name.text()); };
    if (words.size() < 2 || std::none_of(words.begin() + 1, words.end(), is_name)) continue;
    if (const auto address = Address::parse(words[0]); address && address->is_loopback()) return address;
  }
  return std::nullopt;
}

ProfileGrants host_grants_for(const Violation& violation) {
  if (!violation.grant_target.empty()) return {{GrantKind::host, violation.grant_target}};
  ProfileGrants grants{{GrantKind::host, violation.target}};
  const auto to = Destination::parse(violation.target, std::nullopt);
  if (!to || to->host.is_localhost() || to->host.address()) return grants;
  if (const auto address = loopback_address_of(to->host))
    grants.push_back({GrantKind::host, Destination{Host(*address), to->port}.text()});
  return grants;
}

/// The grants in `folder` itself.
std::vector<std::string> grants_in(const std::string& folder, const std::vector<std::string>& rules,
                                   const Folders& folders) {
  std::vector<std::string> found;
  for (const std::string& rule : rules) {
    const std::string path = folders.absolute(rule);
    if (parent_of(path) == folder || parent_of(path) == literal_rule(folder))
      found.push_back(join_path(folder, name_of(path)));
  }
  return found;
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

void Remedies::reset() {
  sensitive_.reset();
  hiding_globs_.reset();
}

bool Remedies::is_too_wide(const std::string& folder) {
  return sensitive().holds_stores(folder) || sensitive().affects_programs(folder);
}

/// A grant of such a folder would open to every tool what `tools.rights` keeps for some.
bool Remedies::holds_tools_path(const std::string& folder) const {
  return std::ranges::any_of(config_.policy.filesystem.suspended.write, [&](const std::string& right) {
    return is_within(config_.folders.absolute(right), folder);
  });
}

/// The target itself where that is likely to do, and otherwise its folder.
std::string Remedies::path_to_write(const Violation& violation) {
  const bool makes_folder = contains(violation.operation, "mkdir");
  std::string target = violation.target;
  // Programs try the deepest of several new folders first.
  while (makes_folder && type_at(parent_of(target)) == FileType::missing) target = parent_of(target);
  std::string folder = parent_of(target);
  if (violation.grant == Grant::write_folder || name_of(target) == "#tmpfile") return folder;
  // A commit in a worktree writes all over the main repository's folder.
  if (const size_t git = target.find("/.git/"); git != std::string::npos)
    return target.substr(0, git) + "/.git";
  if (is_too_wide(folder)) return target;
  if (changes_parent(violation.operation)) return folder;

  const FileType type = type_at(target);
  if (type != FileType::missing) return type == FileType::other && is_database(target) ? folder : target;
  // A new file may be one of several, or be renamed into place.
  if (!makes_folder) return folder;
  // If the folder that was granted before has never been made, the name is another each time.
  const auto is_unused = [](const std::string& path) {
    return !has_wildcard(name_of(path)) && type_at(path) == FileType::missing;
  };
  return std::ranges::any_of(grants_in(folder, config_.policy.filesystem.allow_write, config_.folders),
                             is_unused)
             ? folder
             : target;
}

/// A server that has needed several files of a folder will need more.
std::string Remedies::path_to_read(const Violation& violation) {
  std::string folder = parent_of(violation.target);
  const bool opens_it = violation.rule == RuleSource{RuleSource::Kind::users_folder}.label();
  const size_t siblings = grants_in(folder, config_.policy.filesystem.allow_read, config_.folders).size() + 1;
  return opens_it && siblings >= kSiblingsToFold && sensitive().may_fold_into(folder) ? folder
                                                                                      : violation.target;
}

ProfileGrants Remedies::path_grants_for(const Violation& violation) {
  const Grant grant = violation.grant;
  // The checks below would wait for a dead mount, at the target or above it.
  if (has_remote_mounts() && !trace_unless_silent(violation.target + "/x")) return {};
  if (sensitive().is_never_proposed(violation.target)) return {};
  if (grant == Grant::socket) return {{GrantKind::socket, rule_for(violation.target)}};
  if (grant == Grant::read) return {{GrantKind::read, rule_for(path_to_read(violation))}};

  std::string path = grant == Grant::read_and_write ? violation.target : path_to_write(violation);
  // Only under a private home can a granted path be made in a hidden folder.
  if (grant == Grant::read_and_write_folder && !config_.policy.filesystem.private_home) {
    while (type_at(path) == FileType::missing) path = parent_of(path);
  }
  if (holds_tools_path(path)) path = violation.target;
  if (holds_tools_path(path) || sensitive().is_never_proposed(path) || sensitive().affects_programs(path) ||
      !user_could_write(path))
    return {};
  if (grant == Grant::write || grant == Grant::write_folder) return {{GrantKind::write, rule_for(path)}};
  return {{GrantKind::read, rule_for(path)}, {GrantKind::write, rule_for(path)}};
}

ProfileGrants Remedies::grants_for(const Violation& violation) {
  if (violation.grant == Grant::none) return {};
  try {
    ProfileGrants grants =
        violation.grant == Grant::host ? host_grants_for(violation) : path_grants_for(violation);
    const auto leads_out = [&](const ProfileGrant& grant) {
      return check_stays_inside(grant, config_.folders).has_value();
    };
    return std::ranges::any_of(grants, leads_out) ? ProfileGrants() : grants;
  } catch (const SilentMount&) {
    return {};  // The refusal is still reported.
  }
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
  GrantAdvice advice{.grants = grants_for(violation), .ran_with_settings = !config_.settings_file.empty()};
  const bool reads = std::ranges::count(advice.grants, GrantKind::read, &ProfileGrant::kind) > 0;
  const std::string& workspace = config_.folders.working;
  try {
    advice.hidden_by_glob = reads && is_hidden_by_glob(violation.target);
    // A hidden file, such as `.env`, is opened in this project alone.
    if ((reads && type_at(violation.target) == FileType::other) || config_.folders.spans_home(workspace))
      return advice;
  } catch (const SilentMount&) {
    return advice;
  }
  for (ProfileGrant& grant : advice.grants) {
    if (grant.option().takes_path && is_within(grant.value, workspace))
      grant.value.replace(0, workspace.size(), kWorkspaceVariable);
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
