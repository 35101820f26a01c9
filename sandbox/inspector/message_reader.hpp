#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "sandbox/wire/http.hpp"

namespace cordon::inspector {

/// Reads one HTTP/1 message from a stream, with Boost.Beast's parser. Each method takes what it has used off
/// `input`, and throws an http::Failure for a malformed message.
class MessageReader {
 public:
  enum class Kind { request, response, response_to_head };

  static std::unique_ptr<MessageReader> make(Kind kind);
  virtual ~MessageReader() = default;

  /// `nullopt` until all of it is there.
  virtual std::optional<http::Head> read_head(std::string_view& input) = 0;
  /// Up to `most` bytes of the body, without their framing, and perhaps none. `nullopt` if it needs more
  /// input.
  virtual std::optional<std::string_view> read_body(std::string_view& input, size_t most) = 0;
  virtual bool is_done() const = 0;

  // These are known after the head.
  virtual std::optional<std::uint64_t> content_length() const = 0;
  /// Whether only the end of the stream ends the body.
  virtual bool needs_end_of_stream() const = 0;
  virtual bool keeps_alive() const = 0;

  http::Head trailers;
};

}  // namespace cordon::inspector
