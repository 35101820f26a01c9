#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace cordon::mcp {

using Milliseconds = std::chrono::milliseconds;

/// Dropping it cancels its timer.
using TimerHandle = std::shared_ptr<void>;

/// A monotonic clock and its timers, supplied by the caller because a session has no event loop.
struct Clock {
  std::function<Milliseconds()> now;
  std::function<TimerHandle(Milliseconds delay, std::function<void()> on_time)> after;
};

}  // namespace cordon::mcp
