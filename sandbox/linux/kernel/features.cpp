#include "sandbox/linux/kernel/features.hpp"

#include <linux/filter.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <csignal>

#include "base/files.hpp"
#include "base/raw_clone.hpp"
#include "base/signals.hpp"
#include "sandbox/linux/kernel/abi.hpp"
#include "sandbox/linux/kernel/landlock.hpp"
#include "sandbox/linux/kernel/mounts.hpp"
#include "sandbox/linux/kernel/namespaces.hpp"

namespace cordon {
namespace {

/// Runs `trial` in a child, because it changes the process that runs it. It may only make system calls.
template <typename Trial>
bool succeeds_in_child(unsigned long namespaces, const Trial& trial) {
  // The child has no exit signal, so the embedding program cannot reap it first.
  const BlockedSignals blocked;
  const auto pid = raw_clone(namespaces);
  if (pid == 0) _exit(trial() ? 0 : 1);
  int status = -1;
  while (pid > 0 && waitpid(pid, &status, __WALL) < 0 && errno == EINTR) {
  }
  return status == 0;
}

constexpr unsigned kListenerFlags = SECCOMP_FILTER_FLAG_NEW_LISTENER | abi::kSeccompWaitKillableRecv;

/// The kernel checks the flags before it reads the filter. Distributions backport Landlock without these.
bool knows_listener_flags() {
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, kListenerFlags, nullptr) < 0 && errno == EFAULT;
}

bool can_listen() {
  sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const sock_fprog program{1, &allow};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, kListenerFlags, &program) >= 0;
}

/// Where no mount works at all, /proc is not to blame, and the launch will say what is.
bool only_proc_is_refused() {
  return mount(nullptr, "/", nullptr, MS_PRIVATE, nullptr) == 0 && !can_mount_proc();
}

constexpr unsigned long kProcNamespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID;

/// `highest_ptrace_scope` is the last of Yama's modes in which init may read its descendants' memory.
std::string why_no_broker(int landlock_abi, char highest_ptrace_scope) {
  if (landlock_abi < 2) return "this kernel lacks Landlock ABI 2 (Linux 5.19, with landlock in lsm=)";
  if (!knows_listener_flags()) return "this kernel lacks SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (Linux 5.19)";
  if (prctl(PR_GET_SECCOMP) != 0 && !succeeds_in_child(0, can_listen))
    return "an outer sandbox already listens to seccomp";
  const char scope = read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("")[0];
  return scope > highest_ptrace_scope ? std::string("kernel.yama.ptrace_scope is ") + scope : "";
}

}  // namespace

KernelFeatures probe_kernel(bool may_share_proc) {
  KernelFeatures features;
  features.landlock_abi = landlock_abi();
  features.own_proc = !may_share_proc || !succeeds_in_child(kProcNamespaces, only_proc_is_refused);
  features.can_copy_descriptors = syscall(SYS_pidfd_getfd, -1, 0, 0) < 0 && errno == EBADF;
  features.why_no_broker = why_no_broker(features.landlock_abi, '2');
  // The file in /proc is closed to the broker if its process is not dumpable, as it may be here.
  if (features.brokered() && process_vm_readv(getpid(), nullptr, 0, nullptr, 0, 0) != 0)
    features.why_no_broker = "process_vm_readv is refused here (a container needs --cap-add SYS_PTRACE)";
  if (features.brokered() && !features.own_proc) {
    features.why_no_broker =
        "a new /proc cannot be mounted here, so enableWeakerNestedSandbox shares the outer one";
  }
  return features;
}

KernelFeatures probe_kernel_without_namespaces() {
  KernelFeatures features;
  features.has_namespaces = false;
  features.landlock_abi = landlock_abi();
  features.why_no_broker = why_no_broker(features.landlock_abi, '1');
  if (!features.brokered()) return features;
  if (read_symlink("/proc/self") != std::to_string(getpid())) {
    features.why_no_broker = "/proc is missing, or is that of another PID namespace";
  } else if (access("/proc/thread-self/children", R_OK) != 0) {
    features.why_no_broker = "this kernel was built without CONFIG_PROC_CHILDREN";
  }
  return features;
}

std::string why_no_namespaces(bool may_share_proc) {
  const IdMaps maps;
  const auto can_mount = [&] {
    return maps.write() && mount(nullptr, "/", nullptr, MS_PRIVATE, nullptr) == 0;
  };
  if (succeeds_in_child(kProcNamespaces, [&] { return can_mount() && (may_share_proc || can_mount_proc()); }))
    return {};
  return succeeds_in_child(kProcNamespaces, only_proc_is_refused) ? "a new /proc cannot be mounted here"
                                                                  : std::string(kNamespacesRefused);
}

}  // namespace cordon
