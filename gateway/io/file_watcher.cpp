#include "gateway/io/file_watcher.hpp"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/trace.hpp"

namespace cordon {
namespace {

/// Nothing else in Cordon uses it, and it ends no thread that has not blocked it.
constexpr int kChangeSignal = SIGURG;
constexpr int kEntryEvents = DN_CREATE | DN_DELETE | DN_RENAME;
constexpr std::chrono::milliseconds kFallbackInterval{500};

Fd open_change_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, kChangeSignal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Fd(check(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch the profiles"));
}

}  // namespace

FileWatcher::FileWatcher(Loop& loop, std::function<void()> on_change)
    : on_change_(std::move(on_change)),
      signals_(open_change_signal()),
      signal_watch_(loop, signals_.get(), Watch::For::reading, [this] { poll(); }),
      fallback_(loop) {
  signal_watch_.set_active(true);
}

void FileWatcher::watch(std::vector<std::string> paths) {
  if (paths == paths_) return;
  paths_ = std::move(paths);
  watch_folders();
  kill(getpid(), kChangeSignal);  // For a change from before the watch began.
}

void FileWatcher::poll() {
  signalfd_siginfo info{};
  if (read(signals_.get(), &info, sizeof info) <= 0 && !fallback_.is_running()) return;
  watch_folders();
  on_change_();
}

std::map<std::string, int> FileWatcher::events_by_folder() const {
  const KnownTypes known(KnownTypes::Of::everything);
  std::map<std::string, int> events;
  for (const std::string& path : paths_) {
    const Trace trace = trace_unless_silent(path).value_or(Trace{.real = "/", .symlinks = {}});
    for (const Symlink& symlink : trace.symlinks) events[parent_of(symlink.path)] |= kEntryEvents;
    std::string folder = parent_of(trace.real);
    while (type_at(folder) != FileType::folder) folder = parent_of(folder);
    events[folder] |= kEntryEvents | (trace.type == FileType::other ? DN_MODIFY : 0);
    events[parent_of(folder)] |= DN_DELETE | DN_RENAME;  // For when the folder itself goes.
  }
  return events;
}

void FileWatcher::watch_folders() {
  const std::vector<Fd> old = std::exchange(folders_, {});  // Closed last, so that no change is missed.
  fallback_.cancel();
  const std::map<std::string, int> events = events_by_folder();
  for (const auto& [folder, mask] : events) add_folder(folder, mask);
  // A folder or symlink that has appeared meanwhile has raised no signal, and needs a watch of its own.
  if (events_by_folder() != events) kill(getpid(), kChangeSignal);
}

void FileWatcher::add_folder(const std::string& folder, int events) {
  Fd fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (fd && fcntl(fd.get(), F_SETSIG, kChangeSignal) == 0 &&
      fcntl(fd.get(), F_NOTIFY, events | DN_MULTISHOT) == 0) {
    folders_.push_back(std::move(fd));
  } else if ((events & DN_CREATE) != 0) {
    fallback_.start(kFallbackInterval, [] { kill(getpid(), kChangeSignal); });
  }
}

}  // namespace cordon
