// What the two directions of a conversation share.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "sandbox/inspector/byte_range.hpp"
#include "sandbox/inspector/messages.hpp"
#include "sandbox/inspector/scrubber.hpp"
#include "sandbox/wire/http.hpp"

namespace cordon::inspector {

/// The most of a body that is handled at once.
inline constexpr size_t kMaxPiece = size_t{64} << 10;

/// One connection's settings, and its way to the gateway. Each function returns when it has its answer.
struct Context {
  const Setup& setup;
  /// It finds nothing unless the destination is the host of some secret.
  const Scrubber& scrubber;
  Terms terms;
  Destination to;
  /// Gives the reason for a refusal, which has been reported.
  std::function<std::optional<std::string>(const Judge&)> judge;
  std::function<void(const Report&)> report;
  /// Comes before each request is sent. Throws an http::Failure if there is no verified connection.
  std::function<void()> require_origin;
};

/// What the response to a request depends on.
struct SentRequest {
  /// For reports.
  std::string text;
  bool is_head = false;
  bool is_http_1_0 = false;
  bool keeps_alive = true;
  bool wants_websocket = false;
  std::optional<ByteRange> range = {};
};

}  // namespace cordon::inspector
