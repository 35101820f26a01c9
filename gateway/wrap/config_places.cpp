#include "gateway/wrap/config_places.hpp"

#include <set>

#include "base/path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"

namespace cordon {
namespace {

/// A client's general settings often hold no server, and then a flaw in them should not stop the command.
bool may_hold_servers(const std::string& path) {
  if (name_of(path) != "settings.json" && name_of(path) != "config.toml") return true;
  auto bytes = read_file(path);
  if (!bytes) return true;
  std::erase(*bytes, '\0');  // UTF-16
  return contains(*bytes, "mcp");
}

}  // namespace

ConfigPlaces ConfigPlaces::find(const Folders& folders, const Environment& environment) {
  ConfigPlaces places;
  // Clients often share one file through links, and in the home folder a project's config is the user's.
  std::set<std::string> seen;
  const auto look = [&](std::vector<std::string>& found, const std::string& folder, std::string_view name) {
    const std::string path = join_path(join_path(folders.working, folder), name);
    const Trace trace = trace_path(path);
    if (trace.type == FileType::other && seen.insert(trace.real).second && may_hold_servers(path))
      found.push_back(path);
  };
  look(places.home_wide, value_of(environment, "CLAUDE_CONFIG_DIR", folders.home), ".claude.json");
  look(places.home_wide, value_of(environment, "CODEX_HOME", folders.home + "/.codex"), "config.toml");
  for (const std::string_view name :
       {".mcp.json", ".cursor/mcp.json", ".gemini/settings.json", ".codex/config.toml"})
    look(places.home_wide, folders.home, name);
  for (const std::string_view name :
       {"Claude/claude_desktop_config.json", "Code/User/mcp.json", "Code/User/settings.json",
        "Code - Insiders/User/mcp.json", "Code - Insiders/User/settings.json"})
    look(places.home_wide, folders.xdg_config, name);
  for (const std::string_view name : {".mcp.json", ".vscode/mcp.json", ".vscode/settings.json",
                                      ".cursor/mcp.json", ".gemini/settings.json", ".codex/config.toml"})
    look(places.project, folders.working, name);
  return places;
}

}  // namespace cordon
