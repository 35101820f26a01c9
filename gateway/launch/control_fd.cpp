#include "gateway/launch/control_fd.hpp"

#include <fcntl.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "profiles/profile.hpp"

namespace cordon {

void require_control_fd(int fd) {
  const int flags = fcntl(fd, F_GETFL);
  if (flags < 0 || (flags & O_ACCMODE) == O_WRONLY)
    throw Error("--control-fd " + std::to_string(fd) + " is not open for reading");
  fcntl(fd, F_SETFD, FD_CLOEXEC);
}

ControlFd::ControlFd(Loop& loop, Log& log, int fd, std::function<void(const Settings&)> on_settings)
    : log_(log),
      on_settings_(std::move(on_settings)),
      framer_(kHighWater, [this](const mcp::Frame& line) { on_line(line); }),
      reader_(loop, Fd(fd),
              [this](std::string_view bytes) { bytes.empty() ? framer_.finish() : framer_.feed(bytes); }) {
  reader_.drain();  // Lines that were written before the start apply from the first connection.
}

void ControlFd::on_line(const mcp::Frame& line) {
  if (!line.too_large && trim(line.text).empty()) return;
  try {
    if (line.too_large)
      throw Error("--control-fd: a line is longer than " + std::to_string(kHighWater) + " bytes");
    on_settings_(parse_profile(line.text, {Origin::Layer::option, "--control-fd"}));
    log_.debug("--control-fd: new network lists apply");
  } catch (const Error& error) {
    log_.say(std::string(error.what()) + "; the rules stay as they were");
  }
}

}  // namespace cordon
