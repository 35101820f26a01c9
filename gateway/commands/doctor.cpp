#include <unistd.h>

#include <iomanip>
#include <iostream>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json/writer.hpp"
#include "base/path.hpp"
#include "base/search_path.hpp"
#include "gateway/cli/options.hpp"
#include "gateway/commands/subcommands.hpp"
#include "profiles/layers.hpp"
#include "sandbox/backend.hpp"

namespace cordon {
namespace {

std::string default_settings_error(const Folders& folders) {
  try {
    Layers(folders).add_all({}, {}, "-");
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

bool can_write_under(std::string folder) {
  while (type_at(folder) == FileType::missing) folder = parent_of(folder);
  return access((folder + "/.").c_str(), W_OK) == 0;
}

std::vector<Requirement> try_requirements() {
  const Environment environment = current_environment();
  const Folders folders = Folders::find(environment);
  std::vector<Requirement> requirements =
      select_backend().diagnose(folders.home, value_of(environment, "PATH", kDefaultSearchPath));
  requirements.push_back({.name = "state folder",
                          .is_met = can_write_under(folders.state),
                          .lost = "the audit log, pins and private folders",
                          .fix = "Make " + folders.state + " writable, or set XDG_STATE_HOME"});
  const std::string error = default_settings_error(folders);
  requirements.push_back({.name = "default settings",
                          .is_met = error.empty(),
                          .is_essential = true,
                          .lost = "no server starts without --settings",
                          .fix = error});
  return requirements;
}

}  // namespace

int run_doctor(const std::vector<std::string>& words) {
  bool as_json = false;
  parse_options({"cordon doctor",
                 "",
                 "Tries what Cordon needs of this machine. Exits with 1 if no server could start.",
                 "cordon doctor --json",
                 {{"--json", "", "Print JSON", &as_json}},
                 false,
                 0},
                words);
  bool usable = true;
  std::vector<json::Value> objects;
  for (const Requirement& need : try_requirements()) {
    usable = usable && (need.is_met || !need.is_essential);
    objects.push_back(json::object({{"name", need.name},
                                    {"works", need.is_met},
                                    {"lost", need.is_met ? json::Value() : need.lost},
                                    {"fix", need.is_met ? json::Value() : need.fix}}));
    if (as_json) continue;
    std::cout << std::left << std::setw(9)
              << (need.is_met         ? "ok"
                  : need.is_essential ? "FAILED"
                                      : "missing")
              << need.name << "\n";
    if (!need.is_met) std::cout << "         lost: " << need.lost << "\n         fix:  " << need.fix << "\n";
  }
  if (as_json)
    std::cout << json::object({{"usable", usable}, {"checks", json::array(objects)}}).text() << "\n";
  return usable ? 0 : 1;
}

}  // namespace cordon
