#pragma once

#include <cstddef>

#include "gateway/relay/mode.hpp"

namespace cordon {

/// The bytes that wait in the relay.
struct QueueSizes {
  /// Queued on Cordon's stdout.
  size_t to_client = 0;
  /// Queued on the server's stdin.
  size_t to_server = 0;
  /// Held by the session for a server that is being restarted.
  size_t held_for_server = 0;
  /// Held until the mode is known.
  size_t held_for_client = 0;
};

struct Flow {
  bool read_client = false;
  bool read_server = false;
  /// A client that is not being read could close its end unnoticed.
  bool watch_client_hang_up = false;
};

/// Backpressure: a side is not read while its output has nowhere to go.
Flow plan_flow(const QueueSizes& queues, Mode mode, size_t message_limit);

}  // namespace cordon
