#include "sandbox/linux/broker/socket_table.hpp"

#include <sys/socket.h>
#include <sys/stat.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "sandbox/linux/kernel/processes.hpp"

namespace cordon {
namespace {

/// Reads the link's text, since a stat could wait for a dead mount.
std::optional<ino_t> socket_at(int proc, const std::string& link) {
  constexpr std::string_view kPrefix = "socket:[";
  const std::string text = read_symlink(link, proc).value_or("");
  if (!text.starts_with(kPrefix)) return std::nullopt;
  return parse_unsigned(std::string_view(text).substr(kPrefix.size(), text.size() - kPrefix.size() - 1));
}

}  // namespace

Reply SocketTable::create(const Call& call, int proc, Kind kind) {
  Fd made(or_fail(socket(kind.family, kind.type | SOCK_CLOEXEC, kind.protocol)));
  const ino_t inode = id_of(made.get()).value_or(FileId()).second;
  std::unique_lock lock(mutex_);
  const int number = call.install(made, (kind.type & SOCK_CLOEXEC) != 0);
  entries_[inode] = {.socket = std::move(made),
                     .holder = std::to_string(call.thread()) + "/fd/" + std::to_string(number)};
  const bool is_due = entries_.size() > next_sweep_;
  lock.unlock();
  if (is_due) forget_closed(proc);
  return Reply::result(number);
}

Fd SocketTable::copy_of(const Call& call) {
  if (call.int_arg(0) < 0) throw CallError{EBADF};
  struct stat status {};
  or_fail(fstat(call.descriptor(call.int_arg(0)).get(), &status));
  if (!S_ISSOCK(status.st_mode)) throw CallError{ENOTSOCK};
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(status.st_ino);
  if (entry == entries_.end() || id_of(entry->second.socket.get()) != FileId(status.st_dev, status.st_ino))
    return {};
  return Fd(or_fail(fcntl(entry->second.socket.get(), F_DUPFD_CLOEXEC, 0)));
}

void SocketTable::forget(const Fd& socket) {
  const std::lock_guard lock(mutex_);
  if (!entries_.empty()) entries_.erase(id_of(socket.get()).value_or(FileId()).second);
}

void SocketTable::forget_closed(int proc) {
  constexpr size_t kSlack = 32;
  const std::lock_guard lock(mutex_);
  size_t lost = 0;
  for (auto& [inode, entry] : entries_) {
    if (socket_at(proc, entry.holder) == inode) continue;
    entry.holder.clear();
    ++lost;
  }
  // It may have been duplicated, or passed on to another process.
  for (const pid_t process : lost > 0 ? list_processes(proc) : std::vector<pid_t>()) {
    const std::string folder = std::to_string(process) + "/fd/";
    const Fd listing(openat(proc, folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    for (const FolderEntry& link : list_folder(listing.get()).value_or(std::vector<FolderEntry>())) {
      const auto entry = entries_.find(socket_at(proc, folder + link.name).value_or(0));
      if (entry != entries_.end()) entry->second.holder = folder + link.name;
    }
  }
  std::erase_if(entries_, [](const auto& entry) { return entry.second.holder.empty(); });
  next_sweep_ = 2 * entries_.size() + kSlack;
}

}  // namespace cordon
