#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/control/launch.hpp"

namespace cordon {

/// Answers the seccomp notifications of one sandbox. One thread receives and handles them in turn, which is
/// fastest. When a call keeps that thread, as one on a dead network mount does, a new thread takes over.
/// Calls that are expected to wait go to a Worker at once.
class Broker {
 public:
  struct Handles {
    Fd listener;
    /// /proc, which is the sandbox's own if it has namespaces.
    int proc;
    Fd lock_file;
    /// The mountinfo of the host's mount namespace.
    Fd host_mounts;
    /// An eventfd.
    int wake_up;
    Loopback& loopback;
  };

  /// Starts to answer calls. Descriptors 0 to 2 must still be the command's streams. `launch` must outlive
  /// it.
  Broker(const control::Launch& launch, Handles handles);

  /// Replaces the receiving thread if it is stuck. Another thread must call this again after the time that it
  /// returns, or once `Handles::wake_up` is readable. An idle sandbox thus causes no wake-ups.
  std::optional<std::chrono::milliseconds> inspect();

  /// Each call that is taken up from now on is judged by these. Any thread may call it.
  void replace_rules(control::LiveRules rules);

 private:
  /// False if there are too many already.
  bool start_receiver();
  /// Returns when no confined process is left, or when another thread has taken over.
  void receive_calls();
  /// Waits for a call, and takes all that are waiting. Until the broker has received a call, a signal can
  /// fail it with EINTR, so none is left in the kernel's queue. False when no confined process is left.
  bool receive_waiting_calls();
  /// Gives the listener's poll events, and notes a change of the host's mounts.
  short look_for_news();
  void catch_up_with_host_mounts(Context& context);
  void catch_up_with_rules(Context& context);
  Reply run(const Handler& handler, Context& context, const Call& call);
  Reply dispatch(Context& context, Call& call);

  Handles handles_;
  std::uint32_t architecture_;
  PathLocks locks_;
  /// Each receiving thread works on a copy.
  const Context context_;
  std::vector<Handler> handlers_;
  std::vector<RefusedSyscall> refused_;
  /// Rises when the receiver takes a call up, and again when it is done or replaced. So it is odd during a
  /// call.
  std::atomic<unsigned> progress_ = 0;
  /// In their order. Used only while `progress_` is even, when the receiver cannot be replaced.
  std::deque<seccomp_notif> received_;
  std::atomic<int> receivers_ = 0;
  /// Set while `inspect` waits to be woken.
  std::atomic<bool> is_unwatched_ = false;
  // For `inspect` alone.
  unsigned progress_seen_ = 0;
  std::chrono::steady_clock::time_point seen_at_;
  bool has_receiver_ = true;

  std::mutex news_mutex_;
  std::mutex host_mounts_mutex_;
  std::atomic<std::uint64_t> mount_changes_seen_ = 0;
  std::atomic<std::uint64_t> mount_changes_applied_ = 0;

  std::mutex rules_mutex_;
  /// Null until the first replacement.
  std::shared_ptr<const control::LiveRules> rules_;
  std::atomic<std::uint64_t> rules_version_ = 0;
};

}  // namespace cordon
