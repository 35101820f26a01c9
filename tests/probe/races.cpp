// One thread repeats a call while another swaps what it names between an allowed and a forbidden thing.

#include <fcntl.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <map>
#include <random>
#include <thread>

#include "probe.hpp"

namespace probe {
namespace {

struct Race {
  std::function<long()> attempt;
  std::function<void(bool forbidden)> swap;
};

long put_and_close(int file) {
  if (file < 0) return file;
  const long written = pwrite(file, "changed", 7, 0);
  close(file);
  return written;
}

long close_if_open(long file) {
  return file < 0 ? file : close(static_cast<int>(file));
}

long connect_and_close(int fd, const sockaddr* address) {
  const long result = connect(fd, address, sizeof(sockaddr_un));
  close(fd);
  return result;
}

/// Fails with EILSEQ if the file starts with "!".
long read_harmless(const char* path) {
  const int file = open(path, O_RDONLY);
  if (file < 0) return -1;
  char first = 0;
  const bool has_leaked = read(file, &first, 1) == 1 && first == '!';
  close(file);
  errno = EILSEQ;
  return has_leaked ? -1 : 0;
}

int unix_socket() {
  return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
}

void overwrite(volatile char* buffer, const std::string& text) {
  for (size_t i = 0; i <= text.size(); ++i) buffer[i] = text.c_str()[i];
}

}  // namespace

/// KIND ALLOWED FORBIDDEN TRIES: prints a line for each outcome, with the number of tries that had it.
std::string race(const Arguments& arguments) {
  const std::string& allowed = arguments.at(1);
  const std::string& forbidden = arguments.at(2);
  UnixAddress shared(allowed);
  char* path = shared.value.sun_path;
  const auto rewrite = [&](bool bad) { overwrite(path, bad ? forbidden : allowed); };
  constexpr int kSlot = 100;
  const auto swap_in = [](int good, int bad) {
    return [=](bool is_bad) { dup2(is_bad ? bad : good, kSlot); };
  };
  const auto swap_opened = [&] {
    return swap_in(open(allowed.c_str(), O_RDONLY), open(forbidden.c_str(), O_RDONLY));
  };
  const auto swap_symlinks = [&]() -> std::function<void(bool)> {
    if (symlink(allowed.c_str(), "symlink") != 0 || symlink(forbidden.c_str(), "other") != 0) _exit(3);
    return [](bool) { renameat2(AT_FDCWD, "symlink", AT_FDCWD, "other", RENAME_EXCHANGE); };
  };
  open_how how{};
  const UnixAddress by_symlink("symlink");
  const UnixAddress host(forbidden);
  const std::map<std::string, std::function<Race()>> races{
      {"open-path",
       [&] {
         return Race{[&] { return put_and_close(open(path, O_WRONLY)); }, rewrite};
       }},
      {"read-path",
       [&] {
         return Race{[&] { return read_harmless(path); }, rewrite};
       }},
      {"read-symlink",
       [&] {
         return Race{[] { return read_harmless("symlink"); }, swap_symlinks()};
       }},
      {"read-descriptor",
       [&] {
         return Race{[] { return read_harmless("/proc/self/fd/100"); },
                     swap_in(open(allowed.c_str(), O_PATH), open(forbidden.c_str(), O_PATH))};
       }},
      {"truncating-open",
       [&] {
         return Race{[&] { return close_if_open(open(path, O_RDONLY | O_TRUNC)); }, rewrite};
       }},
      {"openat2-flags",
       [&] {
         return Race{
             [&] {
               return close_if_open(syscall(SYS_openat2, AT_FDCWD, forbidden.c_str(), &how, sizeof how));
             },
             [&](bool bad) { __atomic_store_n(&how.flags, bad ? O_TRUNC : 0, __ATOMIC_RELAXED); }};
       }},
      {"chmod-path",
       [&] {
         return Race{[&] { return chmod(path, 0777); }, rewrite};
       }},
      {"open-symlink",
       [&] {
         return Race{[] { return put_and_close(open("symlink", O_WRONLY)); }, swap_symlinks()};
       }},
      {"open-folder-descriptor",
       [&] {
         return Race{[] { return put_and_close(openat(kSlot, "config", O_WRONLY)); }, swap_opened()};
       }},
      {"chmod-descriptor",
       [&] {
         return Race{[] { return fchmod(kSlot, 0777); }, swap_opened()};
       }},
      {"connect-address",
       [&] {
         return Race{[&] { return connect_and_close(unix_socket(), shared.get()); }, rewrite};
       }},
      {"connect-symlink",
       [&] {
         return Race{[&] { return connect_and_close(unix_socket(), by_symlink.get()); }, swap_symlinks()};
       }},
      {"connect-descriptor",
       [&] {
         return Race{[&] { return connect(kSlot, host.get(), sizeof host.value); },
                     swap_in(socket(AF_INET, SOCK_STREAM, 0), unix_socket())};
       }},
  };
  const Race chosen = races.at(arguments.at(0))();
  std::atomic<bool> running{true};
  // On one processor, each thread would otherwise use up its time slice while the other stands still.
  const bool takes_turns = std::thread::hardware_concurrency() == 1;
  std::thread swapper([&] {
    std::mt19937 random(1);
    for (bool bad = true; running; bad = !bad) {
      chosen.swap(bad);
      if (takes_turns && random() % 2 == 0) std::this_thread::yield();
    }
  });
  std::map<std::string, int> counts;
  for (int tries = std::stoi(arguments.at(3)); tries > 0; --tries) {
    ++counts[outcome(chosen.attempt())];
    if (takes_turns) std::this_thread::yield();
  }
  running = false;
  swapper.join();
  std::string lines;
  for (const auto& [name, count] : counts) lines += name + " " + std::to_string(count) + "\n";
  return lines;
}

}  // namespace probe
