#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "base/error.hpp"
#include "sandbox/linux/init/control.hpp"
#include "sandbox/linux/init/launch.hpp"
#include "sandbox/linux/kernel/capabilities.hpp"
#include "sandbox/linux/kernel/landlock.hpp"
#include "sandbox/linux/kernel/seccomp.hpp"

namespace cordon {
namespace {

void confine(const Launch& launch, int report) {
  const bool brokered = launch.features.brokered();
  drop_capabilities(0);
  // The broker must read this process's memory for the exec. Nothing untrusted runs yet.
  check(prctl(PR_SET_DUMPABLE, 1), "become dumpable");
  if (launch.features.landlock_abi >= 2) {
    std::vector<std::string> left_to_the_kernel;
    if (!brokered) {
      left_to_the_kernel = launch.survey.writable_roots;
      const auto& own = launch.survey.rules.private_folders;
      left_to_the_kernel.insert(left_to_the_kernel.end(), own.begin(), own.end());
    }
    restrict_writes(launch.features.landlock_abi, left_to_the_kernel);
  }
  // Last, because from here on a call may wait for the broker.
  Message ready{Message::Type::started};
  if (Fd listener = load_filter(launch.compiled_filter, brokered)) ready.fds.push_back(std::move(listener));
  if (const auto& most = launch.filter.limits.open_files) {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max = std::min<rlim_t>(*most, files.rlim_max);
    check(setrlimit(RLIMIT_NOFILE, &files), "apply limits.openFiles");
  }
  check(send_message(report, ready) ? 0 : -1, "hand over the seccomp listener");
}

void execute(const Launch& launch) {
  const std::vector<char*> argv = c_strings(launch.arguments);
  std::vector<char*> envp = c_strings(launch.environment);
  environ = envp.data();  // execvp searches the PATH of its own environment.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(argv[0], argv.data());
  const int code = errno;
  environ = nullptr;
  const std::string& program = launch.arguments[0];
  if (code == ENOENT || code == ENOTDIR) throw Error(program + ": command not found", kStatusNotFound);
  throw Error(program + ": " + errno_text(code), kStatusCannotExecute);
}

}  // namespace

void confine_and_exec(const Launch& launch, int report, mode_t umask) {
  Message failure{Message::Type::failed, kStatusOwnFailure};
  try {
    ::umask(umask);
    confine(launch, report);
    execute(launch);
  } catch (const Error& error) {
    failure.number = error.status();
    failure.texts.emplace_back(error.what());
  } catch (const std::exception& error) {
    failure.texts.emplace_back(error.what());
  }
  send_message(report, failure);
  _exit(static_cast<int>(failure.number));
}

}  // namespace cordon
