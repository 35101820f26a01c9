#include "sandbox/linux/kernel/namespaces.hpp"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "base/error.hpp"
#include "base/files.hpp"
#include "sandbox/net/sockets.hpp"
#include "sandbox/policy/path_pattern.hpp"

namespace cordon {
namespace {

constexpr unsigned long kNamespaces =
    CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;

/// The new process's id, 0 in it, or a negative errno.
pid_t clone_process(unsigned long flags) {
  const long pid = syscall(SYS_clone, kNamespaces | flags | SIGCHLD, 0, 0, 0, 0);
  return static_cast<pid_t>(pid < 0 ? -errno : pid);
}

/// Only the C library's fork leaves its locks usable when other threads hold them, and only clone makes
/// a PID 1. So a forked helper clones a sibling of itself.
pid_t clone_through_helper() {
  load_glob_locale();
  Pipe report = make_pipe();
  const pid_t helper = check(fork(), "fork");
  pid_t pid = -ECHILD;
  if (helper == 0) {
    pid = clone_process(CLONE_PARENT);
    if (pid == 0) return 0;
    _exit(write(report.write.get(), &pid, sizeof pid) == sizeof pid ? 0 : 1);
  }
  report.write.reset();
  while (read(report.read.get(), &pid, sizeof pid) < 0 && errno == EINTR) {
  }
  while (waitpid(helper, nullptr, 0) < 0 && errno == EINTR) {
  }
  return pid;
}

bool setting_is(const std::string& path, char value) {
  return read_file("/proc/sys/" + path) == std::string{value, '\n'};
}

void write_setting(const std::string& path, const std::string& text) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file || !write_all(file.get(), text)) fail_with_advice("map the user into the new namespace");
}

/// The program's path, with nothing left in it that AppArmor or a shell's single quotes would interpret.
std::string apparmor_attachment() {
  std::string text;
  for (const char c : read_symlink("/proc/self/exe").value_or("/usr/bin/cordon")) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || std::string_view("/._+- ").find(c) != std::string_view::npos) {
      text += c;
    } else {
      constexpr std::string_view kDigits = "0123456789abcdef";
      text += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    }
  }
  return text;
}

std::string user_namespace_advice() {
  if (setting_is("kernel/unprivileged_userns_clone", '0'))
    return "To allow user namespaces, run: sudo sysctl kernel.unprivileged_userns_clone=1";
  if (setting_is("user/max_user_namespaces", '0'))
    return "To allow user namespaces, run: sudo sysctl user.max_user_namespaces=10000";
  std::string in_container =
      "In a container, the runtime must allow user namespaces and mounts (Docker: --security-opt "
      "seccomp=unconfined --security-opt apparmor=unconfined). Inside another Cordon sandbox they are "
      "refused";
  if (!setting_is("kernel/apparmor_restrict_unprivileged_userns", '1'))
    return "Cordon needs user namespaces. " + in_container;
  // A container sees the host's setting, but is held back by its runtime first.
  return "AppArmor restricts user namespaces here. To allow them for this program alone, run:\n"
         "printf '%s\\n' 'abi <abi/4.0>, profile cordon \"" +
         apparmor_attachment() +
         "\" flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/cordon && "
         "sudo apparmor_parser -r /etc/apparmor.d/cordon" +
         (prctl(PR_GET_SECCOMP) != 0 ? "\n" + in_container : "");
}

}  // namespace

pid_t fork_into_namespaces() {
  const pid_t pid = __libc_single_threaded != 0 ? clone_process(0) : clone_through_helper();
  if (pid < 0) fail_with_advice("create the sandbox's namespaces", -pid);
  return pid;
}

void map_own_ids(uid_t user, gid_t group) {
  write_setting("/proc/self/setgroups", "deny");
  write_setting("/proc/self/uid_map", std::to_string(user) + " " + std::to_string(user) + " 1");
  write_setting("/proc/self/gid_map", std::to_string(group) + " " + std::to_string(group) + " 1");
}

void raise_loopback(const Address& extra) {
  const Fd control(check(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket in the sandbox"));
  ifreq request{};
  std::memcpy(request.ifr_name, "lo", sizeof "lo");
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  if (ioctl(control.get(), SIOCSIFFLAGS, &request) != 0) fail_with_advice("raise the sandbox's loopback");
  std::memcpy(request.ifr_name, "lo:1", sizeof "lo:1");
  const auto set = [&](unsigned long field, const Address& address) {
    std::memcpy(&request.ifr_addr, SocketAddress::of({address, 0}).get(), sizeof request.ifr_addr);
    check(ioctl(control.get(), field, &request), "add an address to the sandbox's loopback");
  };
  set(SIOCSIFADDR, extra);
  set(SIOCSIFNETMASK, Address::from_v4(UINT32_MAX));
}

void fail_with_advice(std::string_view step, int error) {
  throw Error("cannot " + std::string(step) + ": " + errno_text(error) + ".\n" + user_namespace_advice());
}

}  // namespace cordon
