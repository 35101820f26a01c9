#include <fcntl.h>
#include <linux/filter.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "floor.hpp"

namespace cordon::floor {
namespace {

struct FileCall {
  unsigned number;
  /// Whether its path follows a folder's descriptor.
  bool is_at;
};

constexpr auto kFileCalls = std::to_array<FileCall>({
    {SYS_openat, true},
    {SYS_mkdirat, true},
    {SYS_unlinkat, true},
    {SYS_renameat, true},
    {SYS_renameat2, true},
    {SYS_linkat, true},
    {SYS_fchmodat, true},
    {SYS_fchownat, true},
    {SYS_utimensat, true},
    {SYS_execve, false},
#ifdef SYS_mkdir
    {SYS_mkdir, false},
    {SYS_unlink, false},
    {SYS_rmdir, false},
    {SYS_rename, false},
    {SYS_link, false},
    {SYS_chmod, false},
#endif
});

std::string absolute_path(const seccomp_notif& request) {
  bool is_at = true;
  for (const FileCall& call : kFileCalls)
    is_at = is_at && (call.is_at || int(call.number) != request.data.nr);
  std::array<char, 1024> text{};
  const iovec ours{text.data(), text.size() - 1};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const iovec theirs{reinterpret_cast<void*>(request.data.args[is_at ? 1 : 0]), ours.iov_len};
  if (theirs.iov_base != nullptr) process_vm_readv(static_cast<pid_t>(request.pid), &ours, 1, &theirs, 1, 0);
  if (text[0] == '/') return text.data();
  const int folder = is_at ? static_cast<int>(request.data.args[0]) : AT_FDCWD;
  const std::string link = "/proc/" + std::to_string(request.pid) +
                           (folder == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(folder));
  std::array<char, 1024> start{};
  return readlink(link.c_str(), start.data(), start.size() - 1) < 0
             ? ""
             : start.data() + ("/" + std::string(text.data()));
}

/// Only the thread's status file has it.
mode_t umask_of(unsigned thread) {
  static std::map<unsigned, int> files;
  int& file = files[thread];
  if (file == 0) file = open(("/proc/" + std::to_string(thread) + "/status").c_str(), O_RDONLY | O_CLOEXEC);
  std::array<char, 4096> text{};
  const char* field =
      pread(file, text.data(), text.size() - 1, 0) > 0 ? strstr(text.data(), "Umask:") : nullptr;
  return field == nullptr ? 0 : static_cast<mode_t>(strtoul(strchr(field, ':') + 1, nullptr, 8));
}

/// False if the kernel is to make the call.
bool try_open(int listener, const seccomp_notif& request, const std::string& path, bool makes_all) {
  const auto flags = static_cast<int>(request.data.args[2]);
  const bool creates = (flags & O_CREAT) != 0;
  if (request.data.nr != SYS_openat || (!creates && !makes_all) || (flags & O_PATH) != 0 ||
      path.starts_with("/proc") || path.starts_with("/dev/null"))
    return false;
  const int file = open(path.c_str(), flags, creates ? request.data.args[3] & ~umask_of(request.pid) : 0);
  if (file < 0) {
    seccomp_notif_resp failure{request.id, 0, -errno, 0};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &failure);
    return true;
  }
  seccomp_notif_addfd reply{request.id, SECCOMP_ADDFD_FLAG_SEND, static_cast<unsigned>(file), 0,
                            static_cast<unsigned>(flags & O_CLOEXEC)};
  ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &reply);
  close(file);
  return true;
}

/// No rule can go by a path's text, since a symlink may be on the way. A `stat` is seen only for clues.
void look_up(const seccomp_notif& request, const std::string& path) {
  const bool is_stat = request.data.nr == SYS_statx || request.data.nr == SYS_newfstatat;
  if (is_stat || path.ends_with('/')) return;  // Or the call names a descriptor.
  const open_how how{.flags = O_PATH, .mode = 0, .resolve = RESOLVE_NO_SYMLINKS};
  if (const long file = syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how); file >= 0)
    close(static_cast<int>(file));
}

}  // namespace

int listen_to_file_calls(bool sees_lstat) {
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  const sock_filter notify = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
  const sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  for (const FileCall& call : kFileCalls)
    filter.insert(filter.end(), {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call.number, 0, 1), notify});
  const unsigned unseen = AT_EMPTY_PATH | (sees_lstat ? 0 : AT_SYMLINK_NOFOLLOW);
  for (const auto& [number, flags] : {std::pair<unsigned, unsigned>{SYS_statx, 2}, {SYS_newfstatat, 3}}) {
    filter.insert(filter.end(),
                  {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 4),
                   BPF_STMT(BPF_LD | BPF_W | BPF_ABS, unsigned{offsetof(seccomp_data, args)} + 8 * flags),
                   BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, unseen, 1, 0), notify, allow});
  }
  filter.push_back(allow);
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  constexpr unsigned kWaitKillable = 1 << 5;
  return require(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                         SECCOMP_FILTER_FLAG_NEW_LISTENER | kWaitKillable, &program),
                 "seccomp");
}

void answer_calls(int listener, bool makes_all_opens) {
  constexpr unsigned long kSetFlags = SECCOMP_IOW(4, __u64);
  constexpr unsigned long kSyncWakeUp = 1;
  ioctl(listener, kSetFlags, kSyncWakeUp);
  for (;;) {
    seccomp_notif request{};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) continue;
    const std::string path = absolute_path(request);
    if (try_open(listener, request, path, makes_all_opens)) continue;
    look_up(request, path);
    seccomp_notif_resp response{request.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

}  // namespace cordon::floor
