#include <sys/inotify.h>

#include <iomanip>
#include <iostream>

#include "base/error.hpp"
#include "base/json/writer.hpp"
#include "base/path.hpp"
#include "base/search_path.hpp"
#include "cordon/sandbox.hpp"
#include "gateway/cli/options.hpp"
#include "gateway/commands/subcommands.hpp"
#include "profiles/layers.hpp"
#include "sandbox/features.hpp"
#include "sandbox/plan/scan.hpp"

namespace cordon {
namespace {

struct Check {
  std::string name;
  bool works;
  /// Without it, no server starts.
  bool required = false;
  std::string lost = {};
  std::string fix = {};
};

struct Trial {
  std::string error;
  bool refused = false;
  bool reported = false;
};

/// Runs a shell that tries to make a folder, in a real sandbox.
Trial try_sandbox(const Folders& folders, bool weaker) {
  Trial trial;
  Policy policy;
  policy.working_directory = "/";
  policy.home = folders.home;
  policy.enable_weaker_nested_sandbox = weaker;
  try {
    Loop loop;
    const Fd nothing(check(open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null"));
    SandboxEvents events;
    events.violation = [&](const Violation&) { trial.reported = true; };
    events.exit = [&](int status) {
      trial.refused = status == 0;
      loop.stop();
    };
    const Command command{{"/bin/sh", "-c", "true > $TMPDIR/probe && ! true > /dev/probe"},
                          {},
                          {nothing.get(), nothing.get(), nothing.get()}};
    const Sandbox sandbox(loop, policy, command, events);
    loop.run();
  } catch (const Error& error) {
    trial.error = error.what();
  }
  return trial;
}

std::string error_of(const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

bool can_write_under(std::string folder) {
  while (type_at(folder) == FileType::missing) folder = parent_of(folder);
  return access((folder + "/.").c_str(), W_OK) == 0;
}

std::vector<Check> run_checks() {
  const Environment environment = current_environment();
  const Folders folders = Folders::find(environment);
  const KernelFeatures features = probe_kernel(true);
  const Trial trial = try_sandbox(folders, true);
  const bool builds = trial.error.empty() && trial.refused;
  const std::string ripgrep = error_of([&] {
    FileScan({{{"/etc", 1}}, {"passwd"}}, value_of(environment, "PATH", kDefaultSearchPath), {}).finish();
  });
  const std::string settings = error_of([&] { Layers(folders).add_all({}, {}, "-"); });
  const std::string abi = "Landlock (ABI " + std::to_string(features.landlock_abi) + ")";
  std::vector<Check> checks{
      {"namespaces, mounts and seccomp", builds, true, "no server starts",
       trial.error.empty() ? "the trial in a sandbox went wrong; please report this" : trial.error},
      {abi, features.landlock_abi >= 2, false, "the broker",
       "Use Linux 5.19 or later, and add landlock to lsm= on the kernel's command line"},
      {"openat2", features.landlock_abi >= 3 || !features.brokered(), false, "programs fall back to openat",
       "Use Linux 6.2 or later, which has Landlock ABI 3"},
      {"ripgrep", ripgrep.empty(), false, "no server with a write grant or a read glob starts", ripgrep},
      {"inotify", static_cast<bool>(Fd(inotify_init1(IN_CLOEXEC))), false,
       "a hidden file that is replaced is not covered by a mount again",
       "sudo sysctl fs.inotify.max_user_instances=1024"},
      {"state folder", can_write_under(folders.state), false, "the audit log, pins and private folders",
       "Make " + folders.state + " writable, or set XDG_STATE_HOME"},
      {"default settings", settings.empty(), true, "no server starts without --settings", settings},
  };
  if (!builds) return checks;
  checks.insert(checks.begin() + 1, {{"a /proc of its own", features.own_proc, false,
                                      "no server starts without enableWeakerNestedSandbox",
                                      "Set \"enableWeakerNestedSandbox\": true, or start the container with "
                                      "--security-opt systempaths=unconfined"},
                                     {"the broker", trial.reported, false,
                                      "rules for names that do not exist yet, Unix sockets, the network "
                                      "without proxy variables, and reports of file refusals",
                                      "It cannot run because " + features.why_no_broker}});
  return checks;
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
  for (const Check& check : run_checks()) {
    usable = usable && (check.works || !check.required);
    objects.push_back(json::object({{"name", check.name},
                                    {"works", check.works},
                                    {"lost", check.works ? json::Value() : check.lost},
                                    {"fix", check.works ? json::Value() : check.fix}}));
    if (as_json) continue;
    std::cout << std::left << std::setw(9)
              << (check.works      ? "ok"
                  : check.required ? "FAILED"
                                   : "missing")
              << check.name << "\n";
    if (!check.works)
      std::cout << "         lost: " << check.lost << "\n         fix:  " << check.fix << "\n";
  }
  if (as_json)
    std::cout << json::object({{"usable", usable}, {"checks", json::array(objects)}}).text() << "\n";
  return usable ? 0 : 1;
}

}  // namespace cordon
