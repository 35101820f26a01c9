#include "sandbox/linux/broker/rename_lock.hpp"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>
#include <utility>

#include "base/path.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

constexpr int kExclusive = -1;

bool is_readable(int file) {
  return (fcntl(file, F_GETFL) & O_ACCMODE) == O_RDWR;
}

/// The file's first bytes. They are random and no server can read them, so none can choose a name whose hash
/// is that of another's folder. Brokers that find the file empty all append, and then read the same bytes.
SipKey shared_hash_key(int file) {
  SipKey key{};
  const auto read_key = [&] { return pread(file, &key, sizeof key, 0) == sizeof key; };
  const bool has_key = read_key() || (is_readable(file) && getrandom(&key, sizeof key, 0) == sizeof key &&
                                      write(file, &key, sizeof key) > 0 && read_key());
  return has_key ? key : SipKey{};
}

}  // namespace

Fd PathLocks::open_file(const std::string& path) {
  constexpr int kFlags = O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC;
  Fd file(open(path.c_str(), O_RDWR | kFlags, S_IWUSR));
  return file ? std::move(file) : Fd(open(path.c_str(), O_WRONLY | kFlags, S_IWUSR));
}

Fd PathLocks::open_file_as_owner(const std::string& path) {
  constexpr int kMaxTries = 100;  // Another launch may change the mode back meanwhile.
  Fd file = open_file(path);
  for (int tries = 0; tries < kMaxTries && file && !is_readable(file.get()); ++tries) {
    if (fchmod(file.get(), S_IRUSR | S_IWUSR) != 0) break;
    file = open_file(path);
    fchmod(file.get(), S_IWUSR);
  }
  return file;
}

// A network file system ignores capabilities. A shared lock needs a readable file, so there all are
// exclusive.
PathLocks::PathLocks(Fd file)
    : file_(std::move(file)), can_share_(is_readable(file_.get())), hash_key_(shared_hash_key(file_.get())) {}

void PathLocks::add_path(Set& locks, std::string_view path) const {
  const std::string folded = to_lower(path);  // Some file systems ignore case.
  std::uint64_t hash = 0;
  const auto byte = [&] { return kReservedBytes + (hash >> 2); };
  for (const std::string_view name : components_of(folded)) {
    // /proc/locks shows the bytes to every server, so the hash must not give its key away.
    hash = siphash(hash_key_, std::string(reinterpret_cast<const char*>(&hash), sizeof hash).append(name));
    locks.try_emplace(byte(), false);
  }
  locks[byte()] = true;
}

std::optional<Fd> PathLocks::copy_of_file() const {
  return file_ ? std::optional(Fd(or_fail(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)))) : std::nullopt;
}

bool PathLocks::set_file_lock(int type, std::uint64_t byte, std::uint64_t count) const {
  struct flock range {};
  range.l_type = static_cast<short>(type);
  range.l_start = static_cast<off_t>(byte);
  range.l_len = static_cast<off_t>(count);
  return !file_ || fcntl(file_.get(), F_OFD_SETLK, &range) == 0;
}

bool PathLocks::try_acquire(const Set& locks) {
  const std::lock_guard guard(mutex_);
  for (auto lock = locks.begin(); lock != locks.end(); ++lock) {
    const auto [byte, is_exclusive] = *lock;
    const auto held = holders_.find(byte);
    errno = EAGAIN;
    const bool is_free = held != holders_.end()
                             ? !is_exclusive && held->second != kExclusive
                             : set_file_lock(is_exclusive || !can_share_ ? F_WRLCK : F_RDLCK, byte, 1);
    if (!is_free) {
      const int error = errno;
      release_range(locks.begin(), lock);
      if (error != EAGAIN && error != EACCES) throw CallError{error};
      return false;
    }
    holders_[byte] += is_exclusive ? kExclusive : 1;
  }
  return true;
}

void PathLocks::release(const Set& locks) {
  const std::lock_guard guard(mutex_);
  release_range(locks.begin(), locks.end());
}

void PathLocks::release_range(Set::const_iterator first, Set::const_iterator last) {
  for (auto lock = first; lock != last; ++lock) {
    if (--holders_.at(lock->first) <= 0) holders_.erase(lock->first);
  }
  if (holders_.empty()) {
    set_file_lock(F_UNLCK, 0, 0);  // The whole file, in one call.
    return;
  }
  for (auto lock = first; lock != last; ++lock) {
    if (!holders_.contains(lock->first)) set_file_lock(F_UNLCK, lock->first, 1);
  }
}

Reply RenameLock::run(const Call& call, const std::function<Reply()>& handle) {
  using namespace std::chrono_literals;
  has_waited_ = false;
  for (;;) {
    needed_.clear();
    try {
      const auto release = [](RenameLock* self) { self->release(); };
      const std::unique_ptr<RenameLock, decltype(release)> on_exit(this);
      return handle();
    } catch (const NeedsLocks&) {
      // They are in `needed_`.
    }
    has_waited_ = false;
    // Nothing is held while waiting, so there is no deadlock, and no third party is kept waiting.
    for (auto pause = 50us; !locks_->try_acquire(needed_); pause = std::min(2 * pause, 20'000us)) {
      if (!call.is_waiting()) throw CallError{ESRCH};
      std::this_thread::sleep_for(pause);
      has_waited_ = true;
    }
    held_ = needed_;
  }
}

void RenameLock::require(std::initializer_list<std::string_view> paths) {
  for (const std::string_view path : paths) locks_->add_path(needed_, path);
  for (const auto& [byte, is_exclusive] : needed_) {
    const auto held = held_.find(byte);
    if (held == held_.end() || (is_exclusive && !held->second)) throw NeedsLocks{};
  }
}

void RenameLock::release() {
  if (!held_.empty()) locks_->release(std::exchange(held_, {}));
}

}  // namespace cordon
