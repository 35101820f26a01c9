#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

#include <array>
#include <thread>
#include <utility>

#include "floor.hpp"

namespace cordon::floor {

void start_relay(void (*inspect)(std::string_view line)) {
  std::array<int, 2> input{};
  std::array<int, 2> output{};
  require(pipe2(input.data(), O_CLOEXEC) | pipe2(output.data(), O_CLOEXEC), "pipe");
  const std::array<int, 2> sinks{input[1], fcntl(1, F_DUPFD_CLOEXEC, 3)};
  std::array<pollfd, 2> sources{{{fcntl(0, F_DUPFD_CLOEXEC, 3), POLLIN, 0}, {output[0], POLLIN, 0}}};
  dup2(input[0], 0);
  dup2(output[1], 1);
  std::thread([sinks, sources, inspect]() mutable {
    constexpr size_t kRoom = 64 << 20;
    constexpr size_t kChunk = 256 << 10;
    // Only the pages in use cost anything. simdjson reads a little past a line's end.
    const auto make_room = [] {
      return static_cast<char*>(
          mmap(nullptr, kRoom, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    };
    const std::array lines{make_room(), make_room()};
    std::array<size_t, 2> sizes{};
    std::array<bool, 2> has_grown{};
    while (poll(sources.data(), sources.size(), -1) > 0) {
      const size_t side = sources[0].revents != 0 ? 0 : 1;
      const ssize_t count = read(sources[side].fd, lines[side] + sizes[side], kChunk);
      if (count <= 0) _exit(0);
      sizes[side] += static_cast<size_t>(count);
      const std::string_view line(lines[side], sizes[side]);
      if (!line.ends_with('\n')) {
        if (std::exchange(has_grown[side], true)) continue;
        for (const int pipe : {sources[side].fd, sinks[side]}) fcntl(pipe, F_SETPIPE_SZ, kChunk);
        continue;
      }
      inspect(line);
      pollfd reports{sinks[side], POLLIN, 0};
      poll(&reports, 1, 0);
      require(write(sinks[side], line.data(), line.size()), "write");
      sizes[side] = 0;
    }
  }).detach();
}

}  // namespace cordon::floor
