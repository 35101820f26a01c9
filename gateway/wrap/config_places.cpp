#include "gateway/wrap/config_places.hpp"

#include <set>
#include <string_view>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "profiles/clients.hpp"
#include "profiles/variables.hpp"

namespace cordon {
namespace {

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
  const Invocation none;
  Variables variables(folders, environment, none, "");
  // Clients often share one file through symlinks, and in the home folder a project's config is the
  // home-wide one. So each real file counts once, and the home-wide ones go first.
  std::set<std::string> seen;
  for (const bool in_project : {false, true}) {
    const auto look = [&](std::string_view written, std::string_view marker) {
      if (written.starts_with("./") != in_project) return;
      for (const std::string& expanded : variables.expand_text(written.substr(in_project ? 2 : 0))) {
        const std::string path = expand_path(expanded, folders.working, folders.home);
        const Trace trace = trace_path(path);
        if (trace.type == FileType::other && seen.insert(trace.real).second && may_list_servers(path, marker))
          (in_project ? places.project : places.home_wide).push_back(path);
      }
    };
    for (const Client& client : known_clients()) {
      for (const std::string_view written : client.configs) look(written, {});
      for (const std::string_view written : client.settings_files) look(written, client.settings_marker);
    }
  }
  return places;
}

}  // namespace cordon
