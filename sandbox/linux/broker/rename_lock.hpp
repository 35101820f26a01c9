#pragma once

// Keeps two brokers, or two threads of one, from racing each other's checks. One could add a protected name
// to a folder between the other's check of its contents and its rename (TOCTOU). So a rename, or the creation
// of a name that a rule mentions, locks its paths exclusively and the folders above them shared. A call waits
// only for those that work on the same entry, or that move a folder above it.

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/siphash.hpp"
#include "sandbox/linux/broker/call.hpp"

namespace cordon {

/// The locks of one sandbox. Other sandboxes see each as a lock on one byte of a file that all share.
class PathLocks {
 public:
  /// By the path's byte: whether the lock is exclusive.
  using Set = std::map<std::uint64_t, bool>;

  /// No path has a byte below this.
  static constexpr std::uint64_t kReservedBytes = 64;

  /// The file's mode lets nobody read it, because a server that could open it could hold a lock for ever.
  /// Init opens it for reading too while it has capabilities.
  static Fd open_file(const std::string& path);
  /// For an init without capabilities, which has to change the mode for a moment.
  static Fd open_file_as_owner(const std::string& path);

  /// Without a file, only this sandbox's threads see the locks.
  explicit PathLocks(Fd file);

  /// Adds what a change of the real path `path` needs.
  void add_path(Set& locks, std::string_view path) const;
  /// All or none. Throws a CallError if the file cannot be locked.
  bool try_acquire(const Set& locks);
  void release(const Set& locks);
  /// A descriptor that keeps the locks in force after this process has ended.
  std::optional<Fd> copy_of_file() const;

 private:
  bool set_file_lock(int type, std::uint64_t byte, std::uint64_t count) const;
  void release_range(Set::const_iterator first, Set::const_iterator last);

  Fd file_;
  bool can_share_ = false;
  SipKey hash_key_;
  std::mutex mutex_;
  /// How many threads share each lock, or -1 for an exclusive one.
  std::map<std::uint64_t, int> holders_;
};

/// What one thread holds for the call that it is handling.
class RenameLock {
 public:
  explicit RenameLock(PathLocks& locks) : locks_(&locks) {}

  /// Runs `handle` without a lock. If it calls `require`, it is run again from the start with the locks held,
  /// since what it has seen so far may be stale.
  Reply run(const Call& call, const std::function<Reply()>& handle);

  /// Must be called before the handler has changed or reported anything.
  void require(std::initializer_list<std::string_view> paths);
  /// Whether this run of the handler comes after a wait for another's lock.
  bool has_waited() const { return has_waited_; }
  /// For a handler that has to wait, and has looked at nothing yet. A later `require` runs it again.
  void release();
  std::optional<Fd> copy_of_file() const { return locks_->copy_of_file(); }

 private:
  struct NeedsLocks {};

  PathLocks* locks_;
  PathLocks::Set held_;
  /// What the current run of the handler has required.
  PathLocks::Set needed_;
  bool has_waited_ = false;
};

}  // namespace cordon
