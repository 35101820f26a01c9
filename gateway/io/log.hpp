#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "gateway/io/streams.hpp"

namespace spdlog {
class logger;
}

namespace cordon {

/// Cordon's stderr: its own lines, and what the server writes there. It never blocks the loop.
class Log {
 public:
  explicit Log(Loop& loop);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log();

  void enable_debug();
  /// `text` may be untrusted: it is escaped.
  void say(std::string_view text);
  void debug(std::string_view text);
  /// For Cordon's own failure, whose text may have several lines.
  void fail(std::string_view text);

  /// The server's bytes, unchanged. With `may_drop`, they are dropped and counted while nobody reads.
  void forward(std::string_view bytes, bool may_drop);
  StreamWriter& writer() { return writer_; }

 private:
  class Sink;
  void write_line(std::string_view line);

  StreamWriter writer_;
  std::unique_ptr<spdlog::logger> logger_;
  bool at_line_start_ = true;
  size_t dropped_ = 0;
};

}  // namespace cordon
