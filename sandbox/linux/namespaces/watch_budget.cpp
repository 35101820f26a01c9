#include "sandbox/linux/namespaces/watch_budget.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "sandbox/linux/broker/rename_lock.hpp"

namespace cordon {
namespace {

constexpr off_t kLargeShares = 16;
static_assert(kLargeShares <= PathLocks::kReservedBytes);

size_t users_watch_limit() {
  constexpr size_t kKernelsLeast = 8192;
  const auto setting = [](const char* path, size_t fallback) {
    return parse_unsigned(trim(read_file(path).value_or(""))).value_or(fallback);
  };
  // The second is that of the user namespace, as in a container.
  return std::min(setting("/proc/sys/fs/inotify/max_user_watches", kKernelsLeast),
                  setting("/proc/sys/user/max_inotify_watches", SIZE_MAX));
}

}  // namespace

bool WatchBudget::allows(size_t watches) {
  constexpr size_t kAlways = 32;  // About what the default profile needs.
  if (watches <= kAlways) return true;
  if (users_limit_ == 0) users_limit_ = users_watch_limit();
  return watches <= users_limit_ / 512 || (watches <= users_limit_ / 64 && take_large_share());
}

/// Each share is a lock on one byte, so it is free again however its holder ends.
bool WatchBudget::take_large_share() {
  if (share_) return true;
  Fd file = PathLocks::open_file(lock_file_);
  if (!file) return true;  // The others cannot be counted.
  for (off_t byte = 0; byte < kLargeShares; ++byte) {
    struct flock range {};
    range.l_type = F_WRLCK;
    range.l_start = byte;
    range.l_len = 1;
    if (fcntl(file.get(), F_OFD_SETLK, &range) != 0) continue;
    share_ = std::move(file);
    return true;
  }
  return false;
}

}  // namespace cordon
