#include "base/watch.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/loop_context.hpp"

namespace cordon {

Loop::Loop() : context_(std::make_unique<Context>()) {}
Loop::~Loop() = default;

void Loop::run() {
  context_->run();
  context_->restart();
}

void Loop::stop() {
  context_->stop();
}

void Loop::post(std::function<void()> work) {
  asio::post(*context_, std::move(work));
}

bool is_inside(Loop& loop) {
  return loop.context().get_executor().running_in_this_thread();
}

void run_until(Loop& loop, const std::function<bool()>& done,
               std::chrono::steady_clock::time_point deadline) {
  Loop::Context& context = loop.context();
  const bool for_ever = deadline == std::chrono::steady_clock::time_point::max();
  while (!done()) {
    if (context.stopped()) context.restart();
    if (std::chrono::steady_clock::now() >= deadline) {
      context.poll();
      return;
    }
    for_ever ? context.run_one() : context.run_one_until(deadline);
  }
}

class Watch::State : public std::enable_shared_from_this<State> {
 public:
  State(Loop& loop, int fd, For direction, std::function<void()> on_ready)
      : waiter_(loop.context()), is_for_writing_(direction == For::writing), on_ready_(std::move(on_ready)) {
    direction == For::hang_up ? wait_on_hang_up(fd) : wait_on_copy(fd);
  }

  void set_active(bool active) {
    active_ = active;
    if (!active || waiting_) return;
    waiting_ = true;
    // For a regular file, which is always ready, the wait fails at once.
    waiter_.async_wait(is_for_writing_ ? Waiter::wait_write : Waiter::wait_read,
                       [self = shared_from_this()](const std::error_code&) { self->fire(); });
  }

  void close() {
    active_ = false;
    // release() takes the descriptor out of asio's epoll set. Closing alone would not, while a copy is open.
    Fd(waiter_.release()).reset();
  }

 private:
  using Waiter = asio::posix::stream_descriptor;

  static int require(int result) { return check(result, "watch a descriptor"); }

  void wait_on_copy(int fd) {
    waiter_.assign(require(fcntl(fd, F_DUPFD_CLOEXEC, 3)));
    // asio makes what it waits on non-blocking, once. At that moment its descriptor is another file's.
    const Fd other(require(eventfd(0, EFD_CLOEXEC)));
    require(dup3(other.get(), waiter_.native_handle(), O_CLOEXEC));
    waiter_.native_non_blocking(true);
    require(dup3(fd, waiter_.native_handle(), O_CLOEXEC));
  }

  /// asio cannot wait for that alone, so it waits for an epoll instance that does.
  void wait_on_hang_up(int fd) {
    waiter_.assign(require(epoll_create1(EPOLL_CLOEXEC)));
    epoll_event interest{EPOLLRDHUP, {}};
    if (epoll_ctl(waiter_.native_handle(), EPOLL_CTL_ADD, fd, &interest) != 0)
      require(errno == EPERM ? 0 : -1);  // A regular file never hangs up.
  }

  void fire() {
    if (active_) on_ready_();
    waiting_ = false;
    set_active(active_);
  }

  Waiter waiter_;
  bool is_for_writing_;
  std::function<void()> on_ready_;
  bool active_ = false;
  bool waiting_ = false;
};

Watch::Watch(Loop& loop, int fd, For direction, std::function<void()> on_ready)
    : state_(std::make_shared<State>(loop, fd, direction, std::move(on_ready))) {}

Watch::~Watch() {
  state_->close();
}

void Watch::set_active(bool active) {
  state_->set_active(active);
}

struct Timer::State {
  explicit State(Loop& loop) : timer(loop.context()) {}

  asio::steady_timer timer;
  std::function<void()> on_time;
  unsigned long generation = 0;
};

Timer::Timer(Loop& loop) : state_(std::make_shared<State>(loop)) {}

Timer::~Timer() {
  cancel();
}

void Timer::start(std::chrono::milliseconds delay, std::function<void()> on_time) {
  state_->on_time = std::move(on_time);
  state_->timer.expires_after(delay);
  state_->timer.async_wait([state = state_, generation = ++state_->generation](const std::error_code&) {
    if (state->generation == generation) std::exchange(state->on_time, nullptr)();
  });
}

void Timer::cancel() {
  ++state_->generation;
  state_->on_time = nullptr;
  state_->timer.cancel();
}

bool Timer::is_running() const {
  return state_->on_time != nullptr;
}

}  // namespace cordon
