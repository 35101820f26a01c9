#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sandbox/inspector/scrubber.hpp"

namespace cordon::inspector {

/// Scrubs the frames that a host sends on a WebSocket without extensions (RFC 6455). It follows the messages,
/// since a secret may span frames, and the end of a message must not be held back.
class WebSocketScrubber {
 public:
  /// A longer frame is passed on in fragments.
  static constexpr size_t kMaxFrame = size_t{128} << 10;

  WebSocketScrubber(const Scrubber& scrubber, const Scrubber::OnFound& on_found)
      : messages_(scrubber, on_found), control_frames_(scrubber, on_found) {}

  /// Moves a frame from `input` to `output`. False if it needs more input. Throws an http::Failure.
  bool step(std::string_view& input, std::string& output);

 private:
  bool read_header(std::string_view& input);

  ScrubbedStream messages_;
  ScrubbedStream control_frames_;
  bool is_in_frame_ = false;
  bool is_in_message_ = false;
  unsigned opcode_ = 0;
  bool is_final_ = false;
  std::uint64_t left_ = 0;
};

}  // namespace cordon::inspector
