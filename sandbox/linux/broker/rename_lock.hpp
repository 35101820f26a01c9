#pragma once

#include <fcntl.h>
#include <sys/file.h>

#include "sandbox/linux/broker/call.hpp"

namespace cordon {

/// A lock that all of a user's brokers share. One broker handles one call at a time, so its own command
/// cannot race its checks. But another sandbox with the same grant could add a protected name to a folder
/// between the check of its contents and its rename (TOCTOU). So renames, and changes to names that a rule
/// mentions, lock.
class RenameLock {
 public:
  /// The file is unreadable, because a server that could open it could hold the lock for ever.
  static Fd open_file(const std::string& path) {
    return Fd(open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IWUSR));
  }

  /// Without a file, nothing is ever locked.
  explicit RenameLock(Fd file) : file_(std::move(file)) {}

  /// Runs `handle` without the lock. If it calls `require`, it is run again from the start with the lock
  /// held, since what it has seen so far may be stale.
  template <typename Handle>
  Reply run(const Handle& handle) {
    try {
      return handle();
    } catch (const NeedsLock&) {
      or_fail(TEMP_FAILURE_RETRY(flock(file_.get(), LOCK_EX)));
    }
    const Held held(*this);
    return handle();
  }

  /// Must be called before the handler has changed or reported anything.
  void require() const {
    if (file_ && !is_held_) throw NeedsLock{};
  }

 private:
  struct NeedsLock {};
  struct Held {
    explicit Held(RenameLock& lock) : lock(lock) { lock.is_held_ = true; }
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held() {
      lock.is_held_ = false;
      flock(lock.file_.get(), LOCK_UN);
    }
    RenameLock& lock;
  };

  Fd file_;
  bool is_held_ = false;
};

}  // namespace cordon
