// The kernel's own cost of what Cordon does. cordon-floor PART... -- COMMAND... does only the named parts, in
// the fewest system calls. It has no rules, follows no symlink and checks nothing, so it is no sandbox.
//
//   files       stops the file calls that Cordon sees, finds their paths, and makes each new file itself
//   opens       like `files`, but it sees lstat too and makes every open, as the landlock back end must
//   relay       passes whole lines to and from the command, and looks for a report before each
//   namespaces  makes them, with as many look-ups and mounts as the default profile and a private home need

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <future>
#include <map>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace {

int require(long result, const char* step) {
  if (result >= 0) return static_cast<int>(result);
  std::perror(step);
  _exit(1);
}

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

/// Applies to the calling thread alone, and to the processes that it starts.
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

/// False if the kernel is to make the call, or to give its error.
bool try_open(int listener, const seccomp_notif& request, const std::string& path, bool makes_all) {
  const auto flags = static_cast<int>(request.data.args[2]);
  const bool creates = (flags & O_CREAT) != 0;
  if (request.data.nr != SYS_openat || (!creates && !makes_all) || (flags & O_PATH) != 0 ||
      path.starts_with("/proc") || path.starts_with("/dev/null"))
    return false;
  const int file = open(path.c_str(), flags, creates ? request.data.args[3] & ~umask_of(request.pid) : 0);
  if (file < 0) return false;
  seccomp_notif_addfd reply{request.id, SECCOMP_ADDFD_FLAG_SEND, static_cast<unsigned>(file), 0,
                            static_cast<unsigned>(flags & O_CLOEXEC)};
  ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &reply);
  close(file);
  return true;
}

[[noreturn]] void answer_calls(int listener, bool makes_all_opens) {
  constexpr unsigned long kSetFlags = SECCOMP_IOW(4, __u64);
  constexpr unsigned long kSyncWakeUp = 1;
  ioctl(listener, kSetFlags, kSyncWakeUp);
  for (;;) {
    seccomp_notif request{};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) continue;
    if (try_open(listener, request, absolute_path(request), makes_all_opens)) continue;
    seccomp_notif_resp response{request.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

/// Puts pipes in place of descriptors 0 and 1, and relays on a thread.
void start_relay() {
  std::array<int, 2> input{};
  std::array<int, 2> output{};
  require(pipe2(input.data(), O_CLOEXEC) | pipe2(output.data(), O_CLOEXEC), "pipe");
  const std::array<int, 2> sinks{input[1], fcntl(1, F_DUPFD_CLOEXEC, 3)};
  std::array<pollfd, 2> sources{{{fcntl(0, F_DUPFD_CLOEXEC, 3), POLLIN, 0}, {output[0], POLLIN, 0}}};
  dup2(input[0], 0);
  dup2(output[1], 1);
  std::thread([sinks, sources]() mutable {
    constexpr int kChunk = 256 << 10;
    for (const int pipe : {sinks[0], sinks[1], sources[0].fd, sources[1].fd})
      fcntl(pipe, F_SETPIPE_SZ, kChunk);
    std::array<std::string, 2> lines;
    std::array<char, kChunk> chunk;
    while (poll(sources.data(), sources.size(), -1) > 0) {
      const size_t side = sources[0].revents != 0 ? 0 : 1;
      const ssize_t size = read(sources[side].fd, chunk.data(), chunk.size());
      if (size <= 0) _exit(0);
      if (!lines[side].append(chunk.data(), static_cast<size_t>(size)).ends_with('\n')) continue;
      pollfd reports{sinks[side], POLLIN, 0};
      poll(&reports, 1, 0);
      require(write(sinks[side], lines[side].data(), lines[side].size()), "write");
      lines[side].clear();
    }
  }).detach();
}

/// Returns in a child, which is their first process.
void enter_namespaces() {
  constexpr int kLookUps = 600;
  constexpr int kMounts = 39;
  for (int number = 0; number < kLookUps; ++number)
    require(access(("/var/tmp/.missing-" + std::to_string(number)).c_str(), F_OK) == 0 ? -1 : 0, "look up");
  const std::string user = std::to_string(geteuid());
  const std::string group = std::to_string(getegid());
  require(unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS),
          "unshare");
  for (const auto& [path, text] : {std::pair<const char*, std::string>{"/proc/self/setgroups", "deny"},
                                   {"/proc/self/uid_map", user + " " + user + " 1"},
                                   {"/proc/self/gid_map", group + " " + group + " 1"}})
    require(write(open(path, O_WRONLY | O_CLOEXEC), text.data(), text.size()), path);
  if (int status = -1; require(fork(), "fork") > 0) _exit(wait(&status) > 0 && status == 0 ? 0 : 1);
  require(mount("proc", "/proc", "proc", 0, nullptr), "mount /proc");
  for (int number = 1; number < kMounts; ++number)
    require(mount("tmpfs", "/tmp", "tmpfs", 0, nullptr), "mount");
}

}  // namespace

int main(int /*argc*/, char** argv) {
  std::set<std::string_view> parts;
  for (++argv; *argv != std::string_view("--"); ++argv) parts.insert(*argv);
  if (parts.contains("namespaces")) enter_namespaces();
  if (parts.contains("relay")) start_relay();
  const bool makes_all_opens = parts.contains("opens");
  std::promise<int> listener;
  std::jthread starter([&] {
    listener.set_value(makes_all_opens || parts.contains("files") ? listen_to_file_calls(makes_all_opens)
                                                                  : -1);
    if (fork() == 0) _exit(execvp(argv[1], argv + 1));
    int status = -1;
    wait(&status);
    _exit(status == 0 ? 0 : 1);
  });
  if (const int fd = listener.get_future().get(); fd >= 0) answer_calls(fd, makes_all_opens);
}
