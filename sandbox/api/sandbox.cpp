// The parts of Sandbox that are the same for every back end: its thread, waiting, the list of recent
// violations, and the handling of callbacks that throw or destroy the object.

#include "cordon/sandbox.hpp"

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "base/signals.hpp"
#include "base/watch.hpp"
#include "sandbox/api/checks.hpp"
#include "sandbox/backend.hpp"
#include "sandbox/policy/secrets.hpp"

namespace cordon {

using Clock = std::chrono::steady_clock;

class Sandbox::State : public std::enable_shared_from_this<State> {
 public:
  explicit State(SandboxEvents events) : events_(std::move(events)) {}

  void start_on(Loop& loop, const Policy& policy, const Command& command) {
    require_valid(command);
    loop_ = &loop;
    try {
      Policy valid = validated(policy);
      Inspection& inspection = valid.network.inspection;
      inspection.reads_all_hosts = inspection.reads_all_hosts || events_.filter_request;
      const Command masked = with_placeholders(command, inspection.secrets);
      running_ = start_sandbox(loop, valid, masked, guarded_events());
    } catch (...) {
      closed_ = true;
      throw;
    }
  }

  void start_thread(const Policy& policy, const Command& command) {
    has_thread_ = true;
    std::promise<void> promise;
    std::future<void> started = promise.get_future();
    {
      const BlockedSignals inherited;  // The program's signals are for its own threads.
      const std::lock_guard lock(mutex_);
      thread_ =
          std::thread([self = shared_from_this(), &policy, &command, promise = std::move(promise)]() mutable {
            self->serve(policy, command, promise);
          });
    }
    try {
      started.get();
    } catch (...) {
      thread_.join();
      throw;
    }
  }

  void close() {
    if (!has_thread_) return close_on_loop();
    const bool from_callback = is_own_thread();
    from_callback ? close_on_loop() : post([this] { close_on_loop(); });
    from_callback ? thread_.detach() : thread_.join();
  }

  std::optional<int> wait_until(Clock::time_point deadline) {
    if (has_thread_ ? is_own_thread() : callbacks_running_ > 0 || is_inside(*loop_))
      throw Error("a callback cannot wait for the sandbox");
    const auto has_ended = [this] { return status_.has_value(); };
    if (!has_thread_) {
      run_until(*loop_, has_ended, deadline);
      return status_;
    }
    std::unique_lock lock(mutex_);
    ended_.wait_until(lock, deadline, has_ended);
    if (failure_) std::rethrow_exception(failure_);
    return status_;
  }

  /// Has the loop's thread call `use`. With `wait`, another thread returns only when that is done.
  void with_running(const std::function<void(RunningSandbox&)>& use, bool wait) {
    const bool may_touch = !has_thread_ || is_own_thread();
    if (may_touch && running_) return use(*running_);
    // If the loop ends first, it drops the promise, which ends the wait too.
    auto done = std::make_shared<std::promise<void>>();
    const std::future<void> finished = done->get_future();
    post([this, use, done = std::move(done)] {
      if (running_) use(*running_);
    });
    if (wait && !may_touch) finished.wait();
  }

  /// Like `with_running`, and waits. What `change` throws comes out here.
  void change_rules(const std::function<void(RunningSandbox&)>& change) {
    const auto failure = std::make_shared<std::exception_ptr>();
    with_running(
        [this, change, failure](RunningSandbox& running) {
          try {
            // These come from the middle of a change of the mounts.
            if (notices_running_ > 0) throw Error("a notice's callback cannot change the file rules");
            change(running);
          } catch (const Error&) {
            *failure = std::current_exception();
          }
        },
        true);
    if (*failure) std::rethrow_exception(*failure);
  }

  void deliver_violations() {
    if (has_thread_ && !is_own_thread()) {
      with_running([](RunningSandbox& running) { running.deliver_violations(); }, true);
    } else if (callbacks_running_ == 0 && running_) {
      const auto keep = shared_from_this();  // A callback may destroy the Sandbox.
      running_->deliver_violations();
    }
  }

  std::vector<Violation> recent_violations() const {
    const std::lock_guard lock(mutex_);
    return {recent_.begin(), recent_.end()};
  }

  std::uint64_t violation_count() const {
    const std::lock_guard lock(mutex_);
    return violation_count_;
  }

 private:
  void serve(const Policy& policy, const Command& command, std::promise<void>& started) {
    { const std::lock_guard until_thread_is_set(mutex_); }
    std::optional<Loop> loop;
    std::exception_ptr failure;
    bool has_started = false;
    try {
      start_on(loop.emplace(), policy, command);
      has_started = true;
      started.set_value();
      run_until(
          *loop, [this] { return closed_ && !running_; }, Clock::time_point::max());
    } catch (...) {
      failure = std::current_exception();
    }
    closed_ = true;
    destroy_running(failure);
    if (!has_started) started.set_exception(failure);
  }

  bool is_own_thread() const { return std::this_thread::get_id() == thread_.get_id(); }

  /// Drops `work` if the sandbox is gone, now or when its turn comes.
  void post(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    if (loop_ == nullptr) return;
    loop_->post([weak = weak_from_this(), work = std::move(work)] {
      if (const auto self = weak.lock(); self && !self->closed_) work();
    });
  }

  void close_on_loop() {
    closed_ = true;
    if (callbacks_running_ == 0) return destroy_running();
    // Called from one of the back end's callbacks, so it cannot be destroyed yet.
    if (running_) running_->signal_all(SIGKILL);
    loop_->post([self = shared_from_this()] { self->destroy_running(); });
    forget_loop();
  }

  void destroy_running(const std::exception_ptr& failure = nullptr) {
    forget_loop();
    running_.reset();
    for (auto& question : std::exchange(questions_, {})) question.second(false);
    release_waiters(failure);
  }

  void release_waiters(const std::exception_ptr& failure = nullptr) {
    const std::lock_guard lock(mutex_);
    status_ = last_status_;
    failure_ = failure;
    ended_.notify_all();
  }

  void forget_loop() {
    const std::lock_guard lock(mutex_);
    loop_ = nullptr;
  }

  template <typename Callback, typename... Arguments>
  void call(const Callback& callback, Arguments&&... arguments) {
    if (closed_ || !callback) return;
    ++callbacks_running_;
    try {
      callback(std::forward<Arguments>(arguments)...);
    } catch (...) {
      --callbacks_running_;
      if (!running_) throw;  // Out of the constructor.
      // The back end must finish what it is doing, and its tasks would swallow the exception.
      running_->signal_all(SIGKILL);
      post([failure = std::current_exception()] { std::rethrow_exception(failure); });
      return;
    }
    --callbacks_running_;
  }

  void tell(const std::function<void(const std::string&)>& callback, const std::string& text) {
    ++notices_running_;
    call(callback, text);
    --notices_running_;
  }

  SandboxEvents guarded_events() {
    SandboxEvents guarded;
    guarded.violation = [this](const Violation& violation) {
      store(violation);
      call(events_.violation, violation);
    };
    guarded.clue = [this](const Violation& violation) { call(events_.clue, violation); };
    guarded.notice = [this](const std::string& text) { tell(events_.notice, text); };
    guarded.weakening = [this](const std::string& text) {
      tell(events_.weakening ? events_.weakening : events_.notice, text);
    };
    guarded.debug = [this](const std::string& text) { tell(events_.debug, text); };
    guarded.listening = [this](std::uint16_t port) { call(events_.listening, port); };
    guarded.connecting = [this](const Destination& to) { call(events_.connecting, to); };
    guarded.before_network_refusal = [this] { call(events_.before_network_refusal); };
    if (events_.sign_in) guarded.sign_in = [this](const std::string& url) { call(events_.sign_in, url); };
    if (events_.ask) {
      guarded.ask = [this](const Destination& to, std::function<void(bool)> answer) {
        call(events_.ask, to, open_question(std::move(answer)));
      };
    }
    if (events_.filter_request) {
      guarded.filter_request = [this](const HttpRequest& request, std::function<void(bool)> answer) {
        call(events_.filter_request, request, open_question(std::move(answer)));
      };
    }
    if (events_.ask_request) {
      guarded.ask_request = [this](const HttpRequest& request, const RequestRule* rule,
                                   std::function<void(bool)> answer) {
        call(events_.ask_request, request, rule, open_question(std::move(answer)));
      };
    }
    if (events_.ask_access) {
      guarded.ask_access = [this](const Violation& violation, std::function<void()> resume) {
        const auto answer = open_question([resume = std::move(resume)](bool) { resume(); });
        call(events_.ask_access, violation, [answer] { answer(true); });
      };
    }
    guarded.exit = [this](int status) {
      last_status_ = status;
      call(events_.exit, status);
      post([this] { release_waiters(); });  // Queued after any exception that a callback has thrown.
    };
    return guarded;
  }

  void store(const Violation& violation) {
    const std::lock_guard lock(mutex_);
    ++violation_count_;
    if (recent_.size() == kRecentViolations) recent_.pop_front();
    recent_.push_back(violation);
  }

  /// Keeps `answer` on the loop's thread. The result holds only the question's number, so any thread may call
  /// it.
  std::function<void(bool)> open_question(std::function<void(bool)> answer) {
    questions_.emplace(++last_question_, std::move(answer));
    const auto reply = [weak = weak_from_this(), number = last_question_](bool allow) {
      const auto self = weak.lock();
      if (!self) return;
      self->post([state = self.get(), number, allow] {
        if (const auto question = state->questions_.extract(number)) question.mapped()(allow);
      });
    };
    const std::shared_ptr<void> refusal(nullptr, [reply](void*) { reply(false); });
    return [reply, refusal](bool allow) { reply(allow); };
  }

  const SandboxEvents events_;
  bool has_thread_ = false;
  std::thread thread_;

  // For the loop's thread alone.
  std::unique_ptr<RunningSandbox> running_;
  std::map<std::uint64_t, std::function<void(bool)>> questions_;
  std::uint64_t last_question_ = 0;
  int callbacks_running_ = 0;
  int notices_running_ = 0;
  bool closed_ = false;
  /// The status if the sandbox is destroyed before the command ends.
  int last_status_ = SIGKILL;

  // The loop's thread changes these under the mutex, and others read them under it.
  mutable std::mutex mutex_;
  std::condition_variable ended_;
  Loop* loop_ = nullptr;
  std::optional<int> status_;
  std::exception_ptr failure_;
  std::deque<Violation> recent_;
  std::uint64_t violation_count_ = 0;
};

Sandbox::Sandbox(const Policy& policy, const Command& command, SandboxEvents events)
    : state_(std::make_shared<State>(std::move(events))) {
  // A copy, because a callback may destroy the object as soon as the command runs.
  std::shared_ptr(state_)->start_thread(policy, command);
}

Sandbox::Sandbox(Loop& loop, const Policy& policy, const Command& command, SandboxEvents events)
    : state_(std::make_shared<State>(std::move(events))) {
  state_->start_on(loop, policy, command);
}

Sandbox::~Sandbox() {
  state_->close();
}

int Sandbox::wait() {
  return *std::shared_ptr(state_)->wait_until(Clock::time_point::max());
}

std::optional<int> Sandbox::wait_for(std::chrono::milliseconds limit) {
  constexpr std::chrono::milliseconds kCentury = std::chrono::years(100);  // More would overflow the clock.
  return std::shared_ptr(state_)->wait_until(Clock::now() + std::clamp(limit, {}, kCentury));
}

void Sandbox::kill() {
  signal_all(SIGKILL);
}

void Sandbox::signal_command(int signal) {
  state_->with_running([signal](RunningSandbox& running) { running.signal_command(signal); }, false);
}

void Sandbox::signal_all(int signal) {
  state_->with_running([signal](RunningSandbox& running) { running.signal_all(signal); }, false);
}

void Sandbox::set_hosts(HostLists hosts, bool close_refused) {
  state_->with_running([hosts = std::move(hosts),
                        close_refused](RunningSandbox& running) { running.set_hosts(hosts, close_refused); },
                       true);
}

void Sandbox::set_secret_hosts(std::vector<Secret> secrets) {
  state_->with_running(
      [secrets = std::move(secrets)](RunningSandbox& running) { running.set_secret_hosts(secrets); }, true);
}

void Sandbox::set_published_ports(std::vector<std::uint16_t> ports) {
  state_->with_running(
      [ports = std::move(ports)](RunningSandbox& running) { running.set_published_ports(ports); }, true);
}

void Sandbox::set_file_rules(const FilesystemPolicy& files, const SocketPolicy& sockets) {
  require_valid(files, sockets);
  // A copy, because a callback may destroy the object.
  std::shared_ptr(state_)->change_rules(
      [files, sockets](RunningSandbox& running) { running.set_file_rules(files, sockets); });
}

void Sandbox::suspend_grants(SuspendedGrants grants) {
  std::shared_ptr(state_)->change_rules(
      [grants = std::move(grants)](RunningSandbox& running) { running.suspend_grants(grants); });
}

void Sandbox::deliver_violations() {
  state_->deliver_violations();
}

std::vector<Violation> Sandbox::recent_violations() const {
  return state_->recent_violations();
}

std::uint64_t Sandbox::violation_count() const {
  return state_->violation_count();
}

}  // namespace cordon
