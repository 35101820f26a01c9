#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "base/watch.hpp"
#include "gateway/io/log.hpp"
#include "gateway/relay/mode.hpp"

namespace cordon {

/// Turns `Mode::undecided` into `mcp` or `bytes` by the client's first line, and holds the bytes of both
/// sides meanwhile.
class ModeDetector {
 public:
  struct Events {
    /// The mode is now known. Never comes with empty input.
    std::function<void(std::string_view)> input_released;
    /// The mode is known, or the wait for it is over. The output may be empty.
    std::function<void(std::string_view)> output_released;
    /// Comes after a release that a timer caused.
    std::function<void()> timed_out;
  };

  ModeDetector(Loop& loop, Log& log, Mode mode, Events events);

  Mode mode() const { return mode_; }
  /// For the client's bytes while the mode is undecided. Empty at the end of its stream.
  void hold_input(std::string_view bytes);

  /// Whether the server's bytes must go to `hold_output`.
  bool is_holding_output() const { return mode_ == Mode::undecided && !has_released_output_; }
  void hold_output(std::string_view bytes);
  void release_output();
  size_t held_output_bytes() const { return held_output_.size(); }

 private:
  void decide(bool is_complete);

  Log& log_;
  Mode mode_;
  Events events_;
  std::string held_input_;
  Timer input_timer_;
  std::string held_output_;
  Timer output_timer_;
  bool has_released_output_ = false;
};

}  // namespace cordon
