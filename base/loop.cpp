#include "base/watch.hpp"

#include <fcntl.h>
#include <sys/epoll.h>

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
      : waiter_(loop.context()), on_ready_(std::move(on_ready)) {
    // asio makes what it waits on non-blocking. Where that would be a change, it gets an epoll instance
    // to wait on instead.
    const bool direct = direction != For::hang_up && (fcntl(fd, F_GETFL) & O_NONBLOCK) != 0;
    Fd relay(check(epoll_create1(EPOLL_CLOEXEC), "watch a descriptor"));
    epoll_event interest{direction == For::reading   ? EPOLLIN
                         : direction == For::writing ? EPOLLOUT
                                                     : EPOLLRDHUP,
                         {}};
    if (epoll_ctl(relay.get(), EPOLL_CTL_ADD, fd, &interest) != 0) {
      check(errno == EPERM ? 0 : -1, "watch a descriptor");            // A regular file is always ready.
      if (direction == For::hang_up) waiter_.assign(relay.release());  // And it never hangs up.
      return;
    }
    waiter_.assign(direct ? check(fcntl(fd, F_DUPFD_CLOEXEC, 0), "watch a descriptor") : relay.release());
    if (direct && direction == For::writing) wait_type_ = asio::posix::descriptor_base::wait_write;
  }

  void set_active(bool active) {
    active_ = active;
    if (!active || waiting_) return;
    waiting_ = true;
    if (waiter_.is_open()) {
      waiter_.async_wait(wait_type_, [self = shared_from_this()](const std::error_code&) { self->fire(); });
    } else {
      asio::post(waiter_.get_executor(), [self = shared_from_this()] { self->fire(); });
    }
  }

  void close() {
    active_ = false;
    if (!waiter_.is_open()) return;
    // release() takes the descriptor out of asio's epoll set. Closing alone would not, while a copy is open.
    Fd(waiter_.release()).reset();
  }

 private:
  void fire() {
    if (active_) on_ready_();
    waiting_ = false;
    set_active(active_);
  }

  asio::posix::stream_descriptor waiter_;
  asio::posix::descriptor_base::wait_type wait_type_ = asio::posix::descriptor_base::wait_read;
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
