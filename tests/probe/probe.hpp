#pragma once

// cordon-probe does one low-level thing and prints "ok" or the errno's name. Tests run it confined and not.

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstring>
#include <string>
#include <vector>

namespace probe {

using Arguments = std::vector<std::string>;

inline std::string outcome(long result) {
  return result >= 0 ? "ok" : strerrorname_np(errno);
}

struct UnixAddress {
  explicit UnixAddress(const std::string& path) { path.copy(value.sun_path, sizeof value.sun_path - 1); }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&value); }
  sockaddr_un value{AF_UNIX, {}};
};

std::string system_call(const Arguments& arguments);
std::string file_operation(const Arguments& arguments);
std::string race(const Arguments& arguments);
std::string random_operations(const Arguments& arguments);
std::string signal_storm(const Arguments& arguments);
std::string run_without(const Arguments& arguments);
std::string fuse_mount(const Arguments& arguments);
std::string inject(const Arguments& arguments);
std::string search_memory(const Arguments& arguments);

}  // namespace probe
