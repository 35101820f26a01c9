#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "base/signals.hpp"

namespace cordon {

/// `path` with `suffix` added. A name that would be too long is cut first.
std::string sibling_path(const std::string& path, std::string_view suffix);

/// Excludes the other Cordon processes that replace the same file. Whoever can read a file or a folder can
/// flock it, so this locks a write-only file beside it, which exists only while it is held. Signals are
/// blocked meanwhile, so that only SIGKILL can leave that file behind, and the next holder removes it.
class WriterLock {
 public:
  /// Waits at most `patience`. Throws an Error if the lock file cannot be made.
  WriterLock(const std::string& guarded_path, std::chrono::milliseconds patience);
  WriterLock(const WriterLock&) = delete;
  WriterLock& operator=(const WriterLock&) = delete;
  ~WriterLock();

  static std::string path_for(const std::string& guarded_path);
  /// Takes the lock from a process that has held it for `age`, as one does that has been stopped.
  static void revoke_if_older(const std::string& guarded_path, std::chrono::seconds age);
  /// False if the wait timed out, or the lock has been revoked.
  bool is_held() const;

 private:
  bool try_lock();

  std::string path_;
  std::optional<BlockedSignals> blocked_;
  Fd file_;
};

}  // namespace cordon
