#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <functional>
#include <map>
#include <random>

#include "probe.hpp"

namespace probe {
namespace {

using Path = const char*;
using Operation = std::function<long(Path, Path)>;

/// Opens `path`, and gives the descriptor to `use`.
long with_open(Path path, int flags, const std::function<long(int)>& use) {
  const int file = open(path, flags, 0666);
  if (file < 0) return file;
  const long result = use(file);
  const int saved = errno;
  close(file);
  errno = saved;
  return result;
}

long put(int file) {
  return write(file, "changed", 7);
}

long nothing(int /*file*/) {
  return 0;
}

std::string by_proc(int file) {
  return "/proc/self/fd/" + std::to_string(file);
}

long open_how_and_put(Path path, std::uint64_t resolve) {
  const open_how how{O_WRONLY | O_CREAT | O_NONBLOCK, 0640, resolve};
  // The sandbox has no openat2 before Linux 6.2 or without namespaces, so confined and control runs both do
  // without.
  utsname kernel{};
  uname(&kernel);
  if (strverscmp(kernel.release, "6.2") < 0 || secure_getenv("CORDON_TEST_BACKEND") != nullptr)
    return with_open(path, static_cast<int>(how.flags), nothing);
  const int file = static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how));
  return file < 0 ? file : close(file);
}

long on_socket(int (*call)(int, const sockaddr*, socklen_t), Path path) {
  const UnixAddress address(path);
  const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  const long result = call(fd, address.get(), sizeof address.value);
  const int saved = errno;
  close(fd);
  errno = saved;
  return result;
}

const std::map<std::string, Operation>& operations() {
  constexpr int kWrite = O_WRONLY | O_NONBLOCK;
  static constexpr std::array<timespec, 2> kTimes{{{1000, 0}, {2000, 0}}};
  static const std::map<std::string, Operation> table{
      {"read", [](Path a, Path) { return with_open(a, O_RDONLY | O_NONBLOCK, nothing); }},
      {"write", [](Path a, Path) { return with_open(a, kWrite | O_CREAT | O_TRUNC, put); }},
      {"append", [](Path a, Path) { return with_open(a, kWrite | O_APPEND, put); }},
      {"create-new", [](Path a, Path) { return with_open(a, O_RDWR | O_CREAT | O_EXCL, put); }},
      {"create-readonly",
       [](Path a, Path) { return with_open(a, O_RDONLY | O_NONBLOCK | O_CREAT, nothing); }},
      {"write-nofollow", [](Path a, Path) { return with_open(a, kWrite | O_CREAT | O_NOFOLLOW, put); }},
      {"write-folder", [](Path a, Path) { return with_open(a, kWrite | O_DIRECTORY, nothing); }},
      {"truncate-by-open",
       [](Path a, Path) { return with_open(a, O_RDONLY | O_NONBLOCK | O_TRUNC, nothing); }},
      {"openat2", [](Path a, Path) { return open_how_and_put(a, 0); }},
      {"openat2-beneath", [](Path a, Path) { return open_how_and_put(a, RESOLVE_BENEATH); }},
      {"openat2-no-links", [](Path a, Path) { return open_how_and_put(a, RESOLVE_NO_SYMLINKS); }},
      {"openat2-in-root", [](Path a, Path) { return open_how_and_put(a, RESOLVE_IN_ROOT); }},
      {"reopen",
       [](Path a, Path) {
         return with_open(a, O_PATH, [](int fd) { return with_open(by_proc(fd).c_str(), kWrite, put); });
       }},
      {"mkdirat",
       [](Path a, Path b) { return with_open(a, O_PATH, [&](int fd) { return mkdirat(fd, b, 0777); }); }},
      {"truncate", [](Path a, Path) { return truncate(a, 2); }},
      {"unlink", [](Path a, Path) { return unlink(a); }},
      {"mkdir", [](Path a, Path) { return mkdir(a, 0777); }},
      {"rmdir", [](Path a, Path) { return rmdir(a); }},
      {"mkfifo", [](Path a, Path) { return mkfifo(a, 0666); }},
      {"rename", [](Path a, Path b) { return rename(a, b); }},
      {"rename-new", [](Path a, Path b) { return renameat2(AT_FDCWD, a, AT_FDCWD, b, RENAME_NOREPLACE); }},
      {"exchange", [](Path a, Path b) { return renameat2(AT_FDCWD, a, AT_FDCWD, b, RENAME_EXCHANGE); }},
      {"link", [](Path a, Path b) { return link(a, b); }},
      {"link-follow", [](Path a, Path b) { return linkat(AT_FDCWD, a, AT_FDCWD, b, AT_SYMLINK_FOLLOW); }},
      {"symlink", [](Path a, Path b) { return symlink(a, b); }},
      {"tmpfile",
       [](Path a, Path b) {
         return with_open(a, O_TMPFILE | O_WRONLY, [&](int fd) {
           return put(fd) < 0 ? -1 : linkat(AT_FDCWD, by_proc(fd).c_str(), AT_FDCWD, b, AT_SYMLINK_FOLLOW);
         });
       }},
      {"chmod", [](Path a, Path) { return chmod(a, 0751); }},
      {"fchmod",
       [](Path a, Path) {
         return with_open(a, O_RDONLY | O_NONBLOCK, [](int fd) { return fchmod(fd, 0715); });
       }},
      {"chown", [](Path a, Path) { return lchown(a, geteuid(), getegid()); }},
      {"utime", [](Path a, Path) { return utimensat(AT_FDCWD, a, kTimes.data(), AT_SYMLINK_NOFOLLOW); }},
      {"futime",
       [](Path a, Path) {
         return with_open(a, O_RDONLY | O_NONBLOCK, [](int fd) { return futimens(fd, kTimes.data()); });
       }},
      {"setxattr", [](Path a, Path) { return setxattr(a, "user.probe", "x", 1, 0); }},
      {"removexattr", [](Path a, Path) { return lremovexattr(a, "user.probe"); }},
      {"bind", [](Path a, Path) { return on_socket(bind, a); }},
      {"connect", [](Path a, Path) { return on_socket(connect, a); }},
  };
  return table;
}

std::string random_path(std::mt19937& random) {
  constexpr std::array kNames{"a", "b", "c", "d", "e f"};
  std::string path = kNames.at(random() % kNames.size());
  for (auto more = random() % 5; more > 2; --more) {
    path += random() % 12 == 0 ? "//./" : "/";
    path += kNames.at(random() % kNames.size());
  }
  constexpr std::array kEndings{"/", "/."};
  const auto ending = random() % 30;
  return ending < kEndings.size() ? path + kEndings.at(ending) : path;
}

}  // namespace

std::string file_operation(const Arguments& arguments) {
  return outcome(operations().at(arguments.at(0))(arguments.at(1).c_str(), arguments.back().c_str()));
}

/// SEED COUNT: a line for each operation.
std::string random_operations(const Arguments& arguments) {
  std::mt19937 random(static_cast<unsigned>(std::stoul(arguments.at(0))));
  std::vector<std::string> names(6, "mkdir");
  names.insert(names.end(), 6, "unlink");
  names.insert(names.end(), 3, "rmdir");
  for (const auto& entry : operations()) names.push_back(entry.first);
  std::string log;
  for (int i = std::stoi(arguments.at(1)); i > 0; --i) {
    constexpr std::array<mode_t, 3> kMasks{022, 077, 002};
    umask(kMasks.at(random() % kMasks.size()));
    const std::string& name = names[random() % names.size()];
    const std::string a = random_path(random);
    const std::string b = random_path(random);
    const std::string result = outcome(operations().at(name)(a.c_str(), b.c_str()));
    log.append(name).append(" ").append(a).append(" ").append(b).append(": ").append(result).append("\n");
  }
  return log;
}

/// COUNT restart|interrupt MICROSECONDS: makes and removes a file under a timer with that period.
std::string signal_storm(const Arguments& arguments) {
  static std::atomic<long> signals{0};
  struct sigaction action {};
  action.sa_handler = [](int) { ++signals; };
  action.sa_flags = arguments.at(1) == "restart" ? SA_RESTART : 0;
  sigaction(SIGALRM, &action, nullptr);
  const timeval interval{0, std::stoi(arguments.at(2))};
  const itimerval period{interval, interval};
  setitimer(ITIMER_REAL, &period, nullptr);
  const int first_free = dup(0);
  close(first_free);
  for (int i = std::stoi(arguments.at(0)); i > 0; --i) {
    // A call that was carried out and then made again would fail, or leave a descriptor behind.
    for (const auto& step : std::initializer_list<std::function<long()>>{
             [&] {
               return with_open("storm", O_WRONLY | O_CREAT | O_EXCL,
                                [&](int fd) { return errno = EBADF, fd == first_free ? 0 : -1; });
             },
             [] { return rename("storm", "calm"); }, [] { return with_open("calm", O_RDONLY, nothing); },
             [] { return unlink("calm"); }}) {
      long result = step();
      while (result < 0 && errno == EINTR && action.sa_flags == 0) result = step();
      if (result < 0) return outcome(result);
    }
  }
  return signals > 0 ? "ok" : "no signal came";
}

}  // namespace probe
