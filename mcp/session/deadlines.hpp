#pragma once

#include <functional>
#include <optional>

#include "mcp/session/call_table.hpp"
#include "mcp/session/clock.hpp"
#include "mcp/session/responder.hpp"

namespace cordon::mcp {

/// `limits.callSeconds`. It counts working time, which pauses while anyone waits for the user.
class Deadlines {
 public:
  Deadlines(std::optional<Milliseconds> limit, const Clock& clock, const CallTable& calls,
            Responder& responder, std::function<bool()> is_waiting_for_user);

  Milliseconds working_time();
  /// Pauses or resumes, ends the calls that are overdue, and sets the timer for the next.
  void update();

 private:
  void time_out(const Call& call, Milliseconds limit);

  std::optional<Milliseconds> limit_;
  const Clock& clock_;
  const CallTable& calls_;
  Responder& responder_;
  std::function<bool()> is_waiting_for_user_;
  Milliseconds working_time_{};
  Milliseconds last_reading_{};
  bool is_paused_ = false;
  TimerHandle timer_;
};

}  // namespace cordon::mcp
