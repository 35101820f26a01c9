#pragma once

#include <functional>

#include "gateway/io/log.hpp"
#include "mcp/framer.hpp"
#include "profiles/settings.hpp"

namespace cordon {

/// Throws an Error unless `fd` is open for reading. Call it before Cordon opens anything that could take the
/// number.
void require_control_fd(int fd);

/// Reads `--control-fd`: one whole settings object on each line.
class ControlFd {
 public:
  ControlFd(Loop& loop, Log& log, int fd, std::function<void(const Settings&)> on_settings);

 private:
  void on_line(const mcp::Frame& line);

  Log& log_;
  std::function<void(const Settings&)> on_settings_;
  mcp::Framer framer_;
  StreamReader reader_;
};

}  // namespace cordon
