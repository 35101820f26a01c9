#include <fcntl.h>
#include <sys/inotify.h>

#include "base/error.hpp"
#include "sandbox/linux/broker/loopback.hpp"
#include "sandbox/linux/outside/backend.hpp"
#include "sandbox/linux/outside/inspector_process.hpp"
#include "sandbox/plan/ripgrep.hpp"

namespace cordon {
namespace {

struct Trial {
  /// Empty if the sandbox started, and refused the write.
  std::string error = "the trial in a sandbox went wrong; please report this";
  bool was_reported = false;
};

/// Runs a shell that makes one allowed write and one forbidden one.
Trial try_sandbox(const Backend& backend, const std::string& home) {
  Trial trial;
  Policy policy;
  policy.working_directory = "/";
  policy.home = home;
  policy.enable_weaker_nested_sandbox = true;
  try {
    Loop loop;
    const Fd null(check(open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null"));
    SandboxEvents events;
    events.weakening = events.notice;
    events.violation = [&](const Violation&) { trial.was_reported = true; };
    events.exit = [&](int status) {
      if (status == 0) trial.error.clear();
      loop.stop();
    };
    const Command command{.arguments = {"/bin/sh", "-c", "true > $TMPDIR/probe && ! true > /dev/probe"},
                          .stdio = {null.get(), null.get(), null.get()}};
    const auto running = backend.start(loop, policy, command, events);
    loop.run();
  } catch (const Error& error) {
    trial.error = error.what();
  }
  return trial;
}

std::string inspector_error(const std::string& home, bool in_namespaces) {
  Policy policy;
  policy.working_directory = "/";
  policy.home = home;
  try {
    InspectorProcess(in_namespaces)
        .set_up(policy, {.arguments = {}, .environment = current_environment()}, {});
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

std::string ripgrep_error() {
  if (!Ripgrep::is_installed()) return "Install it as /usr/bin/rg: sudo apt install ripgrep (or dnf, pacman)";
  try {
    RipgrepQuery query;
    query.add_name("passwd");
    query.add_root("/etc/passwd");
    Ripgrep(query).finish();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace

std::vector<Requirement> LinuxBackend::diagnose(const std::string& home) const {
  Policy lenient;
  lenient.enable_weaker_nested_sandbox = true;
  const KernelFeatures features = probe(lenient);
  const Trial trial = try_sandbox(*this, home);

  std::vector<Requirement> requirements{{.name = features.has_namespaces
                                                     ? "namespaces, mounts and seccomp"
                                                     : "Landlock and seccomp, without namespaces",
                                         .is_met = trial.error.empty(),
                                         .is_essential = true,
                                         .lost = "no server starts",
                                         .fix = trial.error}};
  if (trial.error.empty() && features.has_namespaces) {
    requirements.push_back({.name = "a /proc of its own",
                            .is_met = features.own_proc,
                            .lost = "no server starts without enableWeakerNestedSandbox",
                            .fix = "Set \"enableWeakerNestedSandbox\": true, or start the container with "
                                   "--security-opt systempaths=unconfined"});
  }
  if (trial.error.empty()) {
    requirements.push_back({.name = "the broker",
                            .is_met = trial.was_reported,
                            .lost =
                                "rules for names that do not exist yet, Unix sockets, the network without "
                                "proxy variables, and reports of file refusals",
                            .fix = "It cannot run because " + features.why_no_broker});
    const std::string inspector = inspector_error(home, features.has_namespaces);
    requirements.push_back(
        {.name = "the inspector",
         .is_met = inspector.empty(),
         .lost = "no server starts with a secret or a request rule, and the catalog masks no token",
         .fix = inspector});
  }
  requirements.push_back(
      {.name = "Landlock (ABI " + std::to_string(features.landlock_abi) + ")",
       .is_met = features.landlock_abi >= 2,
       .lost = "the broker",
       .fix = "Use Linux 5.19 or later, and add landlock to lsm= on the kernel's command line"});
  if (!features.has_namespaces) {
    requirements.push_back({.name = "TCP-MD5",
                            .is_met = Loopback().is_supported(),
                            .lost = "no server can listen on a TCP port",
                            .fix = "Use a kernel with CONFIG_TCP_MD5SIG, outside FIPS mode"});
    return requirements;
  }
  const std::string ripgrep = ripgrep_error();
  requirements.push_back({.name = "openat2",
                          .is_met = features.landlock_abi >= 3 || !features.brokered(),
                          .lost = "programs fall back to openat",
                          .fix = "Use Linux 6.2 or later, which has Landlock ABI 3"});
  requirements.push_back({.name = "ripgrep",
                          .is_met = ripgrep.empty(),
                          .lost = "a ** in a read rule over a large tree makes the launch slower",
                          .fix = ripgrep});
  requirements.push_back({.name = "inotify",
                          .is_met = static_cast<bool>(Fd(inotify_init1(IN_CLOEXEC))),
                          .lost = "a hidden file that is replaced is not covered by a mount again",
                          .fix = "sudo sysctl fs.inotify.max_user_instances=1024"});
  return requirements;
}

}  // namespace cordon
