#include "sandbox/policy/protected_names.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "sandbox/policy/path_pattern.hpp"

namespace cordon {
namespace {

constexpr ProtectedName plain(std::string_view name) {
  return {.name = name, .glob = name};
}

constexpr std::array kProtectedNames{
    // Shells run these at start or exit.
    plain(".bashrc"),
    plain(".bash_profile"),
    plain(".bash_login"),
    plain(".bash_logout"),
    plain(".bash_aliases"),
    plain(".zshrc"),
    plain(".zprofile"),
    plain(".zshenv"),
    plain(".zlogin"),
    plain(".zlogout"),
    plain(".profile"),
    plain(".config/fish"),
    // git and ripgrep run the programs that their settings name.
    plain(".gitconfig"),
    plain(".config/git"),
    plain(".gitmodules"),
    plain(".ripgreprc"),
    plain(".git/hooks"),
    plain(".git/config"),
    ProtectedName{".git/config", ".git/config.worktree"},
    ProtectedName{".git/config", ".git/modules/**/config"},
    ProtectedName{".git/config", ".git/modules/**/config.worktree"},
    ProtectedName{".git/config", ".git/worktrees/*/config.worktree"},
    ProtectedName{".git/hooks", ".git/modules/**/hooks"},
    // These redirect git to another folder for its settings and hooks.
    ProtectedName{.name = ".git", .glob = ".git", .unless_folder = true},
    ProtectedName{".git", ".git/commondir"},
    ProtectedName{".git", ".git/modules/**/commondir"},
    ProtectedName{".git", ".git/worktrees/*/commondir"},
// Editors and MCP clients start the servers, tasks and hooks that their files list. The build takes these
// names from profiles/clients.json.
#include "client_protected_names.inc"
    // Sets the policy of later launches.
    plain(".srt-settings.json"),
};

}  // namespace

std::span<const ProtectedName> protected_names() {
  return kProtectedNames;
}

bool entry_lifts(std::string_view entry, const ProtectedName& name) {
  if (entry.ends_with('/')) entry.remove_suffix(1);
  return entry == name.name;
}

void require_allow_protected(std::string_view entry) {
  require_path_rule(entry);
  if (std::ranges::any_of(kProtectedNames,
                          [&](const ProtectedName& name) { return entry_lifts(entry, name); }))
    return;
  if (entry.starts_with('/') || entry.starts_with("~/") || entry.starts_with("./") ||
      entry.starts_with("../"))
    return;
  throw Error(
      "this is not a protected name; give one such as \".git/config\", or a path that starts with "
      "\"/\", \"~/\" or \"./\"");
}

}  // namespace cordon
