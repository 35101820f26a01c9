#include "sandbox/linux/broker/worker.hpp"

#include <poll.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "sandbox/linux/kernel/abi.hpp"

namespace cordon {
namespace {

constexpr int kTick = SIGURG;
constexpr long kTickNanoseconds = 20'000'000;
constexpr int kMaxWaiting = 4096;
std::atomic<int> waiting{0};

void mask_tick(int how) {
  sigset_t tick;
  sigemptyset(&tick);
  sigaddset(&tick, kTick);
  pthread_sigmask(how, &tick, nullptr);
}

}  // namespace

Reply Worker::defer(const Call& call, std::function<Reply(Worker&)> work) {
  if (waiting >= kMaxWaiting) return Reply::error(EAGAIN);
  std::thread([call, work = std::move(work)]() mutable {
    ++waiting;
    call.answer([&] {
      Worker worker(call);
      // The work's copies of descriptors close before the caller goes on.
      return std::exchange(work, nullptr)(worker);
    });
    --waiting;
  }).detach();
  return Reply::deferred();
}

Worker::Worker(const Call& call) : call_(call) {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  sigaction(kTick, &action, nullptr);
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kTick;
  event._sigev_un._tid = gettid();
  or_fail(timer_create(CLOCK_MONOTONIC, &event, &timer_));
  const itimerspec period{{0, kTickNanoseconds}, {0, kTickNanoseconds}};
  timer_settime(timer_, 0, &period, nullptr);
  mask_tick(SIG_UNBLOCK);
}

Worker::~Worker() {
  mask_tick(SIG_BLOCK);
  timer_delete(timer_);
}

void Worker::end_if_interrupted(bool by_signals) {
  if (!call_.is_waiting()) throw CallError{ESRCH};
  if (!by_signals) return;
  const std::uint64_t wanted = ~call_.status_field("SigBlk", 16);
  if ((call_.status_field("SigPnd", 16) & wanted) != 0) throw CallError{abi::kRestartSyscall};
  const bool process_signal = (call_.status_field("ShdPnd", 16) & wanted) != 0;
  if (process_signal && call_.status_field("Threads", 10) == 1) throw CallError{abi::kRestartSyscall};
  // Any thread may take a signal that was sent to the process. If it is still pending a tick later, it is
  // probably waiting for this one. Only the main thread gets ERESTARTSYS, because the kernel prefers it for
  // such a signal. A thread that has no pending signal would see that code as an errno.
  if (process_signal && saw_process_signal_)
    throw CallError{call_.thread() == call_.process() ? abi::kRestartSyscall : EINTR};
  saw_process_signal_ = process_signal;
}

long Worker::retry(const std::function<long()>& attempt) {
  for (;;) {
    const long result = attempt();
    if (result >= 0 || errno != EINTR) return result;
    end_if_interrupted(interruptible);
  }
}

void Worker::pause_interruptibly() {
  poll(nullptr, 0, -1);
  end_if_interrupted(true);
}

control::Packet Worker::await_answer(const Fd& channel) {
  for (;; end_if_interrupted(interruptible)) {
    control::Packet packet = control::receive_packet(channel.get(), control::Wait::yes);
    if (packet.status == control::Packet::Status::received) return packet;
    if (packet.status == control::Packet::Status::closed) throw CallError{EPERM};
  }
}

}  // namespace cordon
