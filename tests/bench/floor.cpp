// The least that any sandbox pays for being told of file calls: cordon-floor COMMAND... has the kernel stop
// each call that Cordon must see, copies nothing and checks nothing, and lets it continue at once.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstddef>
#include <cstdio>
#include <future>
#include <thread>
#include <vector>

namespace {

/// Applies to the calling thread alone, and to the processes that it starts.
int listen_to_file_calls() {
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const unsigned call :
       {SYS_openat, SYS_mkdirat, SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_linkat, SYS_symlinkat,
        SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat,
#ifdef SYS_mkdir
        SYS_mkdir, SYS_unlink, SYS_rmdir, SYS_rename, SYS_link, SYS_chmod,
#endif
        SYS_execve}) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF));
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return static_cast<int>(
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program));
}

[[noreturn]] void let_all_continue(int listener) {
  constexpr unsigned long kSetFlags = SECCOMP_IOW(4, __u64);
  constexpr unsigned long kSyncWakeUp = 1;
  ioctl(listener, kSetFlags, kSyncWakeUp);
  for (;;) {
    seccomp_notif request{};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) continue;
    seccomp_notif_resp response{request.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  std::promise<int> listener;
  const std::jthread starter([&] {
    listener.set_value(listen_to_file_calls());
    if (fork() == 0) _exit(execvp(argv[1], argv + 1));
    int status = -1;
    wait(&status);
    _exit(status == 0 ? 0 : 1);
  });
  if (const int fd = listener.get_future().get(); fd >= 0) let_all_continue(fd);
  std::fputs("cordon-floor: cannot listen to seccomp\n", stderr);
  _exit(1);
}
