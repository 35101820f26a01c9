#include "sandbox/inspector/websocket.hpp"

#include <algorithm>

#include "sandbox/wire/bytes.hpp"
#include "sandbox/wire/http.hpp"

namespace cordon::inspector {
namespace {

constexpr unsigned kFinalBit = 0x80;
constexpr unsigned kReservedBits = 0x70;
constexpr unsigned kControlBit = 0x08;
constexpr unsigned kMaskBit = 0x80;
constexpr unsigned kContinuation = 0;
/// In place of a length, they say that one of 2 or 8 bytes follows.
constexpr unsigned kShortLength = 126;
constexpr unsigned kLongLength = 127;

std::string frame_length(size_t size) {
  if (size < kShortLength) return big_endian(size, 1);
  return size <= UINT16_MAX ? big_endian(kShortLength, 1) + big_endian(size, 2)
                            : big_endian(kLongLength, 1) + big_endian(size, 8);
}

}  // namespace

bool WebSocketScrubber::read_header(std::string_view& input) {
  ByteReader header(input);
  const unsigned first = header.number(1);
  const unsigned second = header.number(1);
  left_ = second == kShortLength ? header.number(2) : second;
  if (second == kLongLength) {
    left_ = std::uint64_t{header.number(4)} << 32;
    left_ |= header.number(4);
  }
  if (!header.ok()) return false;
  opcode_ = first & 0x0f;
  is_final_ = (first & kFinalBit) != 0;
  const bool is_in_order = (opcode_ & kControlBit) != 0 ? is_final_ && left_ < kShortLength
                                                        : is_in_message_ == (opcode_ == kContinuation);
  if ((first & kReservedBits) != 0 || (second & kMaskBit) != 0 || !is_in_order)
    throw http::Failure{502, "A WebSocket frame is masked, compressed or out of order"};
  input = header.rest();
  return true;
}

bool WebSocketScrubber::step(std::string_view& input, std::string& output) {
  is_in_frame_ = is_in_frame_ || read_header(input);
  const size_t size = std::min<std::uint64_t>(left_, kMaxFrame);
  if (!is_in_frame_ || input.size() < size) return false;
  left_ -= size;
  is_in_frame_ = left_ > 0;
  const bool is_control = (opcode_ & kControlBit) != 0;
  const bool is_last = is_final_ && !is_in_frame_;
  const std::string_view payload =
      (is_control ? control_frames_ : messages_).add(input.substr(0, size), is_last);
  input.remove_prefix(size);
  output.append(big_endian(opcode_ | (is_last ? kFinalBit : 0), 1))
      .append(frame_length(payload.size()))
      .append(payload);
  if (!is_control) is_in_message_ = !is_last;
  opcode_ = kContinuation;
  return true;
}

}  // namespace cordon::inspector
