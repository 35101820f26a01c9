#include <unistd.h>

#include <iostream>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json/writer.hpp"
#include "base/path.hpp"
#include "base/search_path.hpp"
#include "base/text.hpp"
#include "gateway/cli/options.hpp"
#include "gateway/cli/terminal.hpp"
#include "gateway/commands/subcommands.hpp"
#include "profiles/exposed_stores.hpp"
#include "profiles/layers.hpp"
#include "profiles/variables.hpp"
#include "sandbox/backend.hpp"

namespace cordon {
namespace {

/// Returns as much of their policy as chooses the back end.
Policy try_default_settings(const Folders& folders, const Environment& environment,
                            std::vector<Requirement>& requirements) {
  Policy policy;
  Requirement valid{.name = "default settings",
                    .is_met = true,
                    .is_essential = true,
                    .lost = "no server starts without --settings"};
  try {
    Layers layers(folders);
    layers.add_all({}, {}, "-");
    policy.isolation = layers.merged.isolation.value_or(Isolation::automatic);
    policy.enable_weaker_nested_sandbox = layers.merged.enable_weaker_nested_sandbox.value_or(false);
    const Invocation none;
    Variables variables(folders, environment, none, "");
    variables.expand_paths(layers.merged, &Settings::Filesystem::deny_read);
    Exposure exposure{.what = join({variables.weakenings.begin(), variables.weakenings.end()}, "; "),
                      .fix = "Change the value of each variable that is named"};
    exposure = check_srt_settings(layers.merged, layers.files, folders, environment).value_or(exposure);
    requirements.push_back(valid);
    requirements.push_back({.name = "hiding of credentials",
                            .is_met = exposure.what.empty(),
                            .lost = exposure.what,
                            .fix = exposure.fix});
  } catch (const Error& error) {
    valid.is_met = false;
    valid.fix = error.what();
    requirements.push_back(valid);
  }
  return policy;
}

bool can_write_under(std::string folder) {
  while (type_at(folder) == FileType::missing) folder = parent_of(folder);
  return access((folder + "/.").c_str(), W_OK) == 0;
}

struct Diagnosis {
  Backend::Description backend;
  std::vector<Requirement> requirements;
};

Diagnosis try_requirements() {
  const Environment environment = current_environment();
  const Folders folders = Folders::find(environment);
  std::vector<Requirement> own{{.name = "state folder",
                                .is_met = can_write_under(folders.state),
                                .lost = "the audit log, pins and private folders",
                                .fix = "Make " + folders.state + " writable, or set XDG_STATE_HOME"}};
  const std::unique_ptr<Backend> backend = select_backend(try_default_settings(folders, environment, own));
  Diagnosis diagnosis{.backend = backend->describe(), .requirements = backend->diagnose(folders.home)};
  diagnosis.requirements.insert(diagnosis.requirements.end(), own.begin(), own.end());
  return diagnosis;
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
  const auto [backend, requirements] = try_requirements();
  if (!as_json) std::cout << backend.sentence() << "\n";
  for (const Requirement& need : requirements) {
    usable = usable && (need.is_met || !need.is_essential);
    objects.push_back(json::object({{"name", need.name},
                                    {"works", need.is_met},
                                    {"lost", need.is_met ? json::Value() : need.lost},
                                    {"fix", need.is_met ? json::Value() : need.fix}}));
    if (as_json) continue;
    std::cout << (need.is_met         ? styled(Style::good, "ok       ")
                  : need.is_essential ? styled(Style::bad, "FAILED   ")
                                      : styled(Style::attention, "missing  "))
              << need.name << "\n";
    if (!need.is_met) std::cout << "         lost: " << need.lost << "\n         fix:  " << need.fix << "\n";
  }
  if (as_json)
    std::cout << json::object(
                     {{"usable", usable}, {"isolation", backend.name}, {"checks", json::array(objects)}})
                     .text()
              << "\n";
  return usable ? 0 : 1;
}

}  // namespace cordon
