#pragma once

#include <map>

#include "mcp/session/clock.hpp"

namespace cordon::mcp {

/// A session's time, which passes only when it is told to.
class FakeClock {
 public:
  Clock as_clock() {
    const auto after = [this](Milliseconds delay, Callback on_time) {
      auto handle = std::make_shared<Callback>(std::move(on_time));
      timers_.emplace(now_ + delay, handle);
      return handle;
    };
    return {.now = [this] { return now_; }, .after = after};
  }

  void advance(Milliseconds time) {
    const Milliseconds end = now_ + time;
    while (!timers_.empty() && timers_.begin()->first <= end) {
      const auto timer = timers_.extract(timers_.begin());
      now_ = timer.key();
      if (const auto on_time = timer.mapped().lock()) (*on_time)();
    }
    now_ = end;
  }

 private:
  using Callback = std::function<void()>;

  Milliseconds now_{};
  std::multimap<Milliseconds, std::weak_ptr<Callback>> timers_;
};

}  // namespace cordon::mcp
