#include "sandbox/linux/init/command.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "base/error.hpp"
#include "sandbox/linux/kernel/capabilities.hpp"
#include "sandbox/linux/kernel/landlock.hpp"
#include "sandbox/linux/kernel/seccomp.hpp"

namespace cordon {
namespace {

using control::Launch;

/// With a broker, nothing: it does every write. Without one, the mounts decide.
std::vector<std::string> directly_writable(const Launch& launch) {
  if (launch.options.brokered) return {};
  std::vector<std::string> paths = launch.writable_roots;
  paths.insert(paths.end(), launch.rules.private_folders.begin(), launch.rules.private_folders.end());
  return paths;
}

void confine(const Launch& launch, const Filter& filter, CommandHandles handles) {
  // The broker must read this process's memory for the exec. Nothing untrusted runs yet.
  check(prctl(PR_SET_DUMPABLE, 1), "become dumpable");
  // From here on, a call may wait for the broker.
  CommandConfined confined{.listener = std::nullopt, .process = getpid()};
  if (Fd listener = load_filter(filter, launch.options.brokered)) confined.listener = std::move(listener);
  if (char byte = 0; read(handles.parent_confined, &byte, 1) != 1)
    throw Error("the command's parent died before it was confined");
  check(control::send<FromCommand>(handles.channel, std::move(confined)) ? 0 : -1,
        "hand over the seccomp listener");
  // Last, because it also limits the descriptors that this user may have in flight on sockets.
  if (const auto& most = launch.options.limits.open_files) {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max = std::min<rlim_t>(*most, files.rlim_max);
    check(setrlimit(RLIMIT_NOFILE, &files), "apply limits.openFiles");
  }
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

void restrict_like_command(const Launch& launch) {
  drop_capabilities(0);
  if (!launch.options.has_namespaces) {
    enter_landlock_domain(launch.landlock_abi, {.writable = {}, .runnable = launch.rules.path_map.runnable});
  } else if (launch.landlock_abi >= 2) {
    enter_landlock_domain(launch.landlock_abi,
                          {.writable = directly_writable(launch), .openable = own_devices_and_proc()});
  }
}

void confine_and_exec(const Launch& launch, const Filter& filter, CommandHandles handles, mode_t umask) {
  try {
    ::umask(umask);
    confine(launch, filter, handles);
    execute(launch);
  } catch (const std::exception&) {
    control::send<FromCommand>(handles.channel, control::Failed::from_current_exception());
  }
  _exit(kStatusOwnFailure);
}

}  // namespace cordon
