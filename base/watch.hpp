#pragma once

// Readiness and timers on the asio loop, without asio's headers, which are slow to compile.

#include <chrono>
#include <functional>
#include <memory>

#include "cordon/loop.hpp"

namespace cordon {

/// Whether the calling thread is inside one of the loop's callbacks.
bool is_inside(Loop& loop);
/// Serves events until `done` or the deadline, whatever `stop` says.
void run_until(Loop& loop, const std::function<bool()>& done, std::chrono::steady_clock::time_point deadline);

/// Calls back when a descriptor is ready. It neither owns the descriptor nor changes its flags, which an
/// inherited stream shares with other processes. No callback comes after destruction.
class Watch {
 public:
  enum class For { reading, writing, hang_up };

  Watch(Loop& loop, int fd, For direction, std::function<void()> on_ready);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// While active, the callback comes again for as long as the descriptor is ready.
  void set_active(bool active);

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// No callback comes after `cancel`, a new `start` or destruction.
class Timer {
 public:
  explicit Timer(Loop& loop);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  void start(std::chrono::milliseconds delay, std::function<void()> on_time);
  void cancel();
  bool is_running() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace cordon
