#include "gateway/wrap/config_change.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "gateway/wrap/diff.hpp"

namespace cordon {
namespace {

std::string read_config(const std::string& path) {
  struct stat status {};
  check(stat(path.c_str(), &status), "read", path);
  if (!S_ISREG(status.st_mode)) throw Error(path + " is not a file; name a client's config");
  const auto bytes = read_file(path);
  if (!bytes) throw Error("cannot read " + path + ": " + errno_text());
  return *bytes;
}

/// Parses the edited text again, so that a layout that the edits mishandle cannot break a working config.
void require_planned_result(const ConfigChange& config) {
  const auto is_as_planned = [](const ServerEntry& entry, const ConfigChange::Server& server) {
    return server.change.edits.empty() || entry.command_line() == server.change.command_line;
  };
  try {
    const ConfigDocument document = ConfigDocument::parse(config.new_bytes, config.path);
    if (std::ranges::equal(find_servers(document), config.servers, is_as_planned)) return;
  } catch (const Error&) {
    // Its line number refers to the edited text, which the user never sees.
  }
  throw Error(config.path + ": Cordon cannot edit this layout safely, and has changed nothing");
}

}  // namespace

ConfigChange ConfigChange::plan(const std::string& path, EntryChanger& changer, const WrapContext& context) {
  ConfigChange config;
  config.path = path;
  config.new_bytes = config.old_bytes = read_config(path);
  const ConfigDocument document = ConfigDocument::parse(config.old_bytes, path);
  std::vector<TextEdit> edits;
  std::set<const JsonNode*> shown;
  for (const ServerEntry& entry : find_servers(document)) {
    const EntryChange change = entry.why_not_local.empty()
                                   ? changer(document, entry, context)
                                   : EntryChange::none(EntryChange::Status::skipped, entry.why_not_local);
    config.servers.push_back({.name = entry.name(),
                              .project = entry.project,
                              .line = document.line_of(entry.node->key_begin),
                              .change = change});
    edits.insert(edits.end(), change.edits.begin(), change.edits.end());
    shown.insert(entry.node->find("type"));
    if (!change.edits.empty()) shown.insert({entry.command, entry.args});
  }
  if (edits.empty()) return config;
  config.new_bytes = document.file.encode(apply_edits(document.text(), edits));
  require_planned_result(config);
  config.diff = unified_diff(document, edits, shown);
  return config;
}

void ConfigChange::save() const {
  if (!changes_file()) return;
  // A running client writes to its config at any time.
  if (read_config(path) != old_bytes) throw Error(path + " has changed since it was read; try again");
  write_file_atomically(path, new_bytes);
}

}  // namespace cordon
