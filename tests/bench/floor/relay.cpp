#include <fcntl.h>
#include <poll.h>

#include <array>
#include <string>
#include <thread>

#include "floor.hpp"

namespace cordon::floor {

void start_relay(void (*inspect)(std::string& line)) {
  std::array<int, 2> input{};
  std::array<int, 2> output{};
  require(pipe2(input.data(), O_CLOEXEC) | pipe2(output.data(), O_CLOEXEC), "pipe");
  const std::array<int, 2> sinks{input[1], fcntl(1, F_DUPFD_CLOEXEC, 3)};
  std::array<pollfd, 2> sources{{{fcntl(0, F_DUPFD_CLOEXEC, 3), POLLIN, 0}, {output[0], POLLIN, 0}}};
  dup2(input[0], 0);
  dup2(output[1], 1);
  std::thread([sinks, sources, inspect]() mutable {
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
      inspect(lines[side]);
      pollfd reports{sinks[side], POLLIN, 0};
      poll(&reports, 1, 0);
      require(write(sinks[side], lines[side].data(), lines[side].size()), "write");
      lines[side].clear();
    }
  }).detach();
}

}  // namespace cordon::floor
