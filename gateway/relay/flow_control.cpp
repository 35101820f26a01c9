#include "gateway/relay/flow_control.hpp"

#include "gateway/io/streams.hpp"

namespace cordon {

Flow plan_flow(const QueueSizes& queues, Mode mode, size_t message_limit) {
  // Cordon answers some requests itself, so a peer can fill its own queue too. That pauses it only well above
  // the largest message, or a peer that finishes a write before it reads would deadlock.
  const size_t own_queue_limit = 2 * message_limit + 4 * kHighWater;
  const bool server_is_behind = queues.to_server + queues.held_for_server >= kHighWater;
  const bool client_is_behind = queues.to_client >= kHighWater || queues.held_for_client >= kHighWater;
  return {.read_client = !server_is_behind && (mode != Mode::mcp || queues.to_client < own_queue_limit),
          .read_server = !client_is_behind && queues.to_server < own_queue_limit,
          .watch_client_hang_up = server_is_behind};
}

}  // namespace cordon
