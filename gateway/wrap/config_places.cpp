#include "gateway/wrap/config_places.hpp"

#include <optional>
#include <set>
#include <string_view>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "profiles/clients.hpp"

namespace cordon {
namespace {

/// The absolute form of a path from the table of clients. `nullopt` if it needs a variable that is unset.
std::optional<std::string> locate_config(std::string_view written, const Folders& folders,
                                         const Environment& environment) {
  constexpr std::string_view kVariable = "${env:";
  const std::string_view root = written.substr(0, written.find('/'));
  std::string folder;
  if (root == ".") folder = folders.working;
  if (root == "~" || root.ends_with(":-~}")) folder = folders.home;
  if (root == "${xdgConfig}") folder = folders.xdg_config;
  if (root.starts_with(kVariable)) {
    const std::string_view rest = root.substr(kVariable.size());
    folder = value_of(environment, rest.substr(0, rest.find_first_of(":}")), folder);
  }
  if (folder.empty()) return std::nullopt;
  return join_path(join_path(folders.working, folder), written.substr(root.size() + 1));
}

/// General settings often list no server, and then a syntax error in them should not stop the command.
bool may_list_servers(const std::string& path, std::string_view marker) {
  if (marker.empty()) return true;
  auto bytes = read_file(path);
  if (!bytes) return true;
  std::erase(*bytes, '\0');  // Makes ASCII text in a UTF-16 file searchable.
  return contains(*bytes, marker);
}

}  // namespace

ConfigPlaces ConfigPlaces::find(const Folders& folders, const Environment& environment) {
  ConfigPlaces places;
  // Clients often share one file through symlinks, and in the home folder a project's config is the
  // home-wide one. So each real file counts once, and the home-wide ones go first.
  std::set<std::string> seen;
  for (const bool in_project : {false, true}) {
    const auto look = [&](std::string_view written, std::string_view marker) {
      const auto path = locate_config(written, folders, environment);
      if (!path || written.starts_with("./") != in_project) return;
      const Trace trace = trace_path(*path);
      if (trace.type == FileType::other && seen.insert(trace.real).second && may_list_servers(*path, marker))
        (in_project ? places.project : places.home_wide).push_back(*path);
    };
    for (const Client& client : known_clients()) {
      for (const std::string_view written : client.configs) look(written, {});
      for (const std::string_view written : client.settings_files) look(written, client.settings_marker);
    }
  }
  return places;
}

}  // namespace cordon
