#pragma once

#include <ctime>
#include <functional>

#include "sandbox/linux/broker/call.hpp"
#include "sandbox/linux/control/launch.hpp"
#include "sandbox/linux/control/messages.hpp"

namespace cordon {

/// A thread that makes a blocking call for a caller. While the broker holds its call, the caller gets no
/// signal but SIGKILL. So a timer interrupts the worker regularly, to see whether one is pending or the
/// caller is gone.
class Worker {
 public:
  /// Runs `work` on a new thread and answers the call with its result.
  static Reply defer(const Call& call, std::function<Reply(Worker&)> work);

  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Repeats `attempt` while the timer interrupts it.
  long retry(const std::function<long()>& attempt);
  /// Sleeps for one tick of the timer. Ends the call if a signal is pending for the caller.
  void pause_interruptibly();

  /// Sends a question to the gateway, and waits for the answer.
  template <typename Question>
  typename Question::Answer ask(Question question) {
    const Fd channel = control::ask<control::FromInit>(control::kHelperChannel, std::move(question));
    return await_answer(channel).template decode<typename Question::Answer>();
  }
  control::Packet await_answer(const Fd& channel);

  const Call& call() const { return call_; }

  /// Set for calls that a signal would interrupt outside the sandbox too.
  bool interruptible = false;

 private:
  explicit Worker(const Call& call);
  /// Throws a CallError if the caller is gone, or should now see a signal.
  void end_if_interrupted(bool by_signals);

  const Call& call_;
  timer_t timer_{};
  bool saw_process_signal_ = false;
};

}  // namespace cordon
