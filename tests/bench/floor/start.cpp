#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "floor.hpp"

namespace cordon::floor {
namespace {

// As many as the benchmark's profile needs.
constexpr int kLookUps = 400;
constexpr int kFileSystems = 20;
constexpr int kBindMounts = 14;
constexpr unsigned kCallsOfInit = 100;

/// A descriptor that init keeps across its exec.
constexpr int kSurveyed = 9;

void list_tree(int above, const char* name) {
  const int folder = require(openat(above, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC), name);
  alignas(dirent64) std::array<char, 16384> records;
  while (const int size = require(getdents64(folder, records.data(), records.size()), "list")) {
    for (int at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(records.data() + at);
      at += entry->d_reclen;
      if (entry->d_type == DT_DIR && entry->d_name[0] != '.') list_tree(folder, entry->d_name);
    }
  }
  close(folder);
}

void make_network() {
  require(unshare(CLONE_NEWNET), "unshare");
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, IFNAMSIZ);
  request.ifr_flags = IFF_UP;
  require(ioctl(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFFLAGS, &request), "raise the loopback");
}

}  // namespace

void survey() {
  for (int number = 0; number < kLookUps; ++number)
    require(access(("/var/tmp/.missing-" + std::to_string(number)).c_str(), F_OK) == 0 ? -1 : 0, "look up");
  list_tree(AT_FDCWD, ".");
}

void enter_namespaces(bool with_network) {
  const std::string user = std::to_string(geteuid());
  const std::string group = std::to_string(getegid());
  const int surveyed = require(dup2(eventfd(0, EFD_CLOEXEC), kSurveyed), "make an eventfd");
  constexpr int kNamespaces = CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS;
  if (const pid_t init = require(syscall(SYS_clone, kNamespaces | SIGCHLD, 0, 0, 0, 0), "clone"); init > 0) {
    survey();
    eventfd_write(surveyed, 1);
    exit_with(init);
  }
  for (const auto& [path, text] : {std::pair<const char*, std::string>{"/proc/self/setgroups", "deny"},
                                   {"/proc/self/uid_map", user + " " + user + " 1"},
                                   {"/proc/self/gid_map", group + " " + group + " 1"}})
    require(write(open(path, O_WRONLY | O_CLOEXEC), text.data(), text.size()), path);
  require(mount("proc", "/proc", "proc", 0, nullptr), "mount /proc");
  for (int number = 0; number < kFileSystems; ++number)
    require(mount("tmpfs", "/tmp", "tmpfs", 0, nullptr), "mount");
  for (int number = 0; number < kBindMounts; ++number)
    require(mount("/tmp", "/tmp", nullptr, MS_BIND, nullptr), "bind");
  if (with_network) make_network();
}

void wait_for_survey() {
  eventfd_t count = 0;
  require(eventfd_read(kSurveyed, &count), "wait for the survey");
  close(kSurveyed);
}

void confine_init() {
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  constexpr std::uint64_t kMoveBetweenFolders = 1 << 13;
  const landlock_path_beneath_attr anywhere{kMoveBetweenFolders, open("/", O_PATH | O_CLOEXEC)};
  const int ruleset = require(
      syscall(SYS_landlock_create_ruleset, &kMoveBetweenFolders, sizeof kMoveBetweenFolders, 0), "Landlock");
  require(syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &anywhere, 0), "add a rule");
  require(syscall(SYS_landlock_restrict_self, ruleset, 0), "enter the domain");
  close(ruleset);

  const sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (unsigned number = 0; number < kCallsOfInit; ++number)
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number,
                              static_cast<unsigned char>(kCallsOfInit - 1 - number), 0));
  filter.push_back(allow);
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  require(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program), "seccomp");
}

}  // namespace cordon::floor
