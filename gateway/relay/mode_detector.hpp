#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "base/watch.hpp"
#include "gateway/io/log.hpp"
#include "gateway/relay/mode.hpp"
#include "mcp/sniff.hpp"

namespace cordon {

/// Turns `Mode::undecided` into `mcp` or `bytes` by the client's first line, and holds the bytes of both
/// sides meanwhile. As far as `McpNeed` asks for it, it goes on watching the input in `bytes` mode.
class ModeDetector {
 public:
  struct Events {
    /// The mode is now known. Never comes with empty input.
    std::function<void(std::string_view)> input_released;
    /// The mode is known, or the wait for it is over. The output may be empty.
    std::function<void(std::string_view)> output_released;
    /// Comes after a release that a timer caused.
    std::function<void()> timed_out;
    std::function<void(Mode)> mode_changed;
    /// Under `McpNeed::required`: the input has a message that cannot be checked. No more input is released.
    std::function<void()> unchecked_message;
  };

  ModeDetector(Loop& loop, Log& log, Mode mode, McpNeed need, Events events);

  Mode mode() const { return mode_; }
  /// Whether the client's bytes must go to `hold_input`.
  bool is_watching_input() const {
    return may_become_mcp_ || (mode_ == Mode::bytes && need_ == McpNeed::required);
  }
  /// `bytes` are empty at the end of the stream.
  void hold_input(std::string_view bytes);

  /// False if the server's bytes can be forwarded at once.
  [[nodiscard]] bool try_hold_output(std::string_view bytes);
  void release_output();
  size_t held_output_bytes() const { return held_output_.size(); }

 private:
  /// With `is_complete`, an unfinished line is judged as it is.
  void decide(bool is_complete);
  void on_input_timeout();
  void set_mode(Mode mode);
  void release_plain(std::string_view bytes);

  Log& log_;
  Mode mode_;
  const McpNeed need_;
  bool may_become_mcp_;
  /// A part of the current line has been released as plain input.
  bool is_inside_line_ = false;
  mcp::MessageFinder input_finder_;
  bool has_found_unchecked_ = false;
  Events events_;
  std::string held_input_;
  Timer input_timer_;
  std::string held_output_;
  Timer output_timer_;
  bool has_released_output_ = false;
  mcp::MessageFinder output_finder_{mcp::MessageFinder::Sender::server};
  /// Under `McpNeed::required`, a message of the server waits for as long as a client may yet speak.
  /// Otherwise the server could answer a slow client's requests in advance, and unchecked.
  bool holds_message_ = false;
};

}  // namespace cordon
