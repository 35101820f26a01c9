#include "gateway/report/remedy.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/search_path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "profiles/grants.hpp"

namespace cordon {
namespace {

/// The server chose the name, and `*` must not become a wildcard. Other names that exist are read as they
/// are.
std::string rule_for(const std::string& path) {
  return contains(path, "*") || type_at(path) == FileType::missing ? literal_rule(path) : path;
}

bool user_could_write(std::string path) {
  while (type_at(path) == FileType::missing) path = parent_of(path);
  return path != "/" && access(path.c_str(), W_OK) == 0;
}

}  // namespace

std::string shell_quote(std::string_view word) {
  const bool is_plain = !word.empty() && std::all_of(word.begin(), word.end(), [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("@%_+:,./-", {&c, 1});
  });
  if (is_plain) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string{c};
  return quoted + "'";
}

const SensitivePaths& Remedies::sensitive() {
  if (sensitive_) return *sensitive_;
  SensitivePaths& paths = sensitive_.emplace(config_.folders);
  for (const Setting& setting : config_.profile.settings) {
    if (setting.key.starts_with("network.parentProxy")) paths.add(setting.origin);
  }
  return paths;
}

/// Servers write by renaming a new file into place, so the folder is what helps, unless it holds everything.
std::string Remedies::folder_to_grant(const Violation& violation) {
  const std::string& target = violation.target;
  std::string folder = parent_of(target);
  if (violation.grant == Grant::write_folder) return folder;
  // A commit in a worktree writes all over the main repository's folder.
  if (const size_t git = target.find("/.git/"); git != std::string::npos)
    return target.substr(0, git) + "/.git";
  if (type_at(target) == FileType::folder && !contains(violation.operation, "link") &&
      !contains(violation.operation, "rename") && violation.operation != "rmdir") {
    return target;
  }
  return sensitive().holds_stores(folder) && name_of(target) != "#tmpfile" ? target : folder;
}

Profile Remedies::grants_for(const Violation& violation) {
  const Grant grant = violation.grant;
  if (grant == Grant::host) return {{{"network.allowedDomains", violation.target, "remedy"}}};
  if (grant == Grant::none || sensitive().is_never_proposed(violation.target)) return {};
  const bool writes = grant != Grant::read && grant != Grant::socket;
  const bool reads =
      grant == Grant::read || grant == Grant::read_and_write || grant == Grant::read_and_write_folder;
  const std::string path =
      writes && grant != Grant::read_and_write ? folder_to_grant(violation) : violation.target;
  if (sensitive().is_never_proposed(path) || (writes && !user_could_write(path))) return {};
  Profile grants;
  const auto add = [&](const char* key) { grants.settings.push_back({key, rule_for(path), "remedy"}); };
  if (reads) add("filesystem.allowRead");
  if (writes) add("filesystem.allowWrite");
  if (grant == Grant::socket) add("network.allowUnixSockets");
  return grants;
}

const std::string& Remedies::program() {
  if (!program_.empty()) return program_;
  const std::string own = read_symlink("/proc/self/exe").value_or("cordon");
  const auto found = find_program("cordon", value_of(current_environment(), "PATH"), config_.folders.working);
  return program_ = found && trace_path(*found).real == own ? "cordon" : shell_quote(own);
}

std::string Remedies::command_for(const Profile& grants) {
  if (grants.settings.empty()) return {};
  if (!config_.settings_file.empty() && trace_path(config_.settings_file).type != FileType::other) return {};
  std::string options =
      config_.settings_file.empty() ? "" : " --settings " + shell_quote(config_.settings_file);
  for (const Setting& grant : grants.settings) {
    const auto* kind = std::find_if(kGrantKinds.begin(), kGrantKinds.end(),
                                    [&](const GrantKind& row) { return row.key == grant.key; });
    options.append(" ").append(kind->flag).append(" ").append(shell_quote(grant.value));
  }
  const std::string server = shell_quote(config_.server);
  return program() + " allow" +
         (config_.server.starts_with('-') ? options + " -- " + server : " " + server + options);
}

}  // namespace cordon
