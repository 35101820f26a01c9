#include "gateway/io/streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <array>
#include <climits>

#include "base/error.hpp"

namespace cordon {
namespace {

constexpr size_t kChunk = size_t{256} << 10;
constexpr ssize_t kUsualPipe = 65536;

bool is_ready(const Fd& fd, short event) {
  pollfd state{fd.get(), event, 0};
  return poll(&state, 1, 0) > 0;
}

/// For a pipe that has been found full: fewer turns between writer and reader. Not from the start, and not
/// further, because all the pipes of a user share one allowance.
void widen_once(const Fd& pipe, bool& done) {
  if (std::exchange(done, true)) return;
  const int size = fcntl(pipe.get(), F_GETPIPE_SZ);
  if (size > 0 && static_cast<size_t>(size) < kChunk) fcntl(pipe.get(), F_SETPIPE_SZ, kChunk);
}

}  // namespace

Fd duplicate(int fd) {
  return Fd(check(fcntl(fd, F_DUPFD_CLOEXEC, 3), "use descriptor", std::to_string(fd)));
}

Inlet::Inlet(Loop& loop, Fd fd, std::function<void(std::string_view)> on_bytes)
    : fd_(std::move(fd)), on_bytes_(std::move(on_bytes)) {
  struct stat status {};
  fstat(fd_.get(), &status);
  if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) way_ = Way::unless_it_waits;
  watch_.emplace(loop, fd_.get(), Watch::For::reading, [this] { read_once(); }).set_active(true);
}

/// `drain` may have taken what the loop saw, and the descriptor may be one that blocks.
ssize_t Inlet::try_read(char* buffer, size_t size) {
  if (way_ == Way::unless_it_waits) {
    const iovec space{buffer, size};
    const ssize_t count = preadv2(fd_.get(), &space, 1, -1, RWF_NOWAIT);
    if (count >= 0 || errno != EOPNOTSUPP) return count;
    way_ = Way::after_poll;  // Named pipes, and all pipes before Linux 6.4.
  }
  if (is_ready(fd_, POLLIN)) return read(fd_.get(), buffer, size);
  errno = EAGAIN;
  return -1;
}

bool Inlet::read_once() {
  if (!fd_) return false;
  std::array<char, kChunk> buffer;
  const ssize_t count = try_read(buffer.data(), buffer.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (count <= 0) close();
  if (count >= kUsualPipe) widen_once(fd_, is_wide_);
  on_bytes_({buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))});
  return count > 0;
}

void Inlet::set_reading(bool reading) {
  if (watch_) watch_->set_active(reading);
}

void Inlet::drain() {
  constexpr int kMoreThanAPipeHolds = 64;
  for (int reads = 0; reads < kMoreThanAPipeHolds && read_once(); ++reads) {
  }
}

void Inlet::close() {
  watch_.reset();
  fd_.reset();
}

Outlet::Outlet(Loop& loop, Fd fd) : fd_(std::move(fd)) {
  struct stat status {};
  fstat(fd_.get(), &status);
  if (S_ISSOCK(status.st_mode)) {
    way_ = Way::socket;
  } else if (S_ISFIFO(status.st_mode) && (fcntl(fd_.get(), F_GETFL) & O_NONBLOCK) == 0) {
    // Opening the pipe anew gives a description that is ours alone to make non-blocking.
    Fd own(open(("/proc/self/fd/" + std::to_string(fd_.get())).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    way_ = own ? Way::plain : Way::in_small_pieces;
    if (own) fd_ = std::move(own);
  }
  watch_.emplace(loop, fd_.get(), Watch::For::writing, [this] {
    flush();
    if (on_progress) on_progress();
  });
}

size_t Outlet::try_write(std::string_view bytes) {
  if (way_ == Way::in_small_pieces && !is_ready(fd_, POLLOUT)) return 0;
  const size_t size = way_ == Way::in_small_pieces ? std::min<size_t>(bytes.size(), PIPE_BUF) : bytes.size();
  const ssize_t count = way_ == Way::socket ? send(fd_.get(), bytes.data(), size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                            : ::write(fd_.get(), bytes.data(), size);
  broken_ = count < 0 && errno != EAGAIN && errno != EINTR;
  return static_cast<size_t>(std::max<ssize_t>(count, 0));
}

void Outlet::write(std::string_view bytes, std::shared_ptr<const void> owner) {
  if (!fd_ || finishing_ || broken_ || bytes.empty()) return;
  if (queue_.empty()) bytes.remove_prefix(try_write(bytes));
  if (bytes.empty()) return;
  widen_once(fd_, is_wide_);
  queued_ += bytes.size();
  watch_->set_active(true);
  if (owner && bytes.size() > kChunk) {
    queue_.push_back({{}, bytes, std::move(owner)});
    return;
  }
  // In chunks, so that memory is given back as a large message goes out.
  for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), kChunk))) {
    if (queue_.empty() || queue_.back().bytes().size() + bytes.size() > kChunk) queue_.emplace_back();
    queue_.back().copy.append(bytes.substr(0, kChunk));
  }
}

void Outlet::flush() {
  while (!queue_.empty() && !broken_) {
    const size_t count = try_write(queue_.front().bytes().substr(sent_of_first_));
    if (count == 0) break;
    queued_ -= count;
    sent_of_first_ += count;
    if (sent_of_first_ < queue_.front().bytes().size()) continue;
    queue_.pop_front();
    sent_of_first_ = 0;
  }
  if (!queue_.empty() && !broken_) return;
  watch_->set_active(false);
  if (!broken_ && !finishing_) return;
  queue_.clear();
  queued_ = 0;
  watch_.reset();
  fd_.reset();
}

void Outlet::finish() {
  finishing_ = true;
  if (watch_) watch_->set_active(true);
}

}  // namespace cordon
