#include "gateway/io/streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <array>
#include <climits>

#include "base/error.hpp"

namespace cordon {
namespace {

constexpr size_t kChunk = size_t{256} << 10;
constexpr ssize_t kDefaultPipeSize = 65536;

bool is_ready(const Fd& fd, short event) {
  pollfd state{fd.get(), event, 0};
  return poll(&state, 1, 0) > 0;
}

/// Enlarges a pipe that has filled up, to save context switches. Only on demand and only this far, because
/// all of a user's pipes count against one limit (`fs.pipe-user-pages-soft`).
void grow_pipe_once(const Fd& pipe, bool& done) {
  if (std::exchange(done, true)) return;
  const int size = fcntl(pipe.get(), F_GETPIPE_SZ);
  if (size > 0 && static_cast<size_t>(size) < kChunk) fcntl(pipe.get(), F_SETPIPE_SZ, kChunk);
}

}  // namespace

Fd duplicate(int fd) {
  return Fd(check(fcntl(fd, F_DUPFD_CLOEXEC, 3), "use descriptor", std::to_string(fd)));
}

StreamReader::StreamReader(Loop& loop, Fd fd, std::function<void(std::string_view)> on_bytes)
    : fd_(std::move(fd)), on_bytes_(std::move(on_bytes)) {
  struct stat status {};
  fstat(fd_.get(), &status);
  if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) technique_ = Technique::nowait_flag;
  watch_.emplace(loop, fd_.get(), Watch::For::reading, [this] { read_once(); }).set_active(true);
}

/// A plain `read` could block: `drain` may have consumed the bytes that made the loop report readiness.
ssize_t StreamReader::try_read(char* buffer, size_t size) {
  if (technique_ == Technique::nowait_flag) {
    const iovec space{buffer, size};
    const ssize_t count = preadv2(fd_.get(), &space, 1, -1, RWF_NOWAIT);
    if (count >= 0 || errno != EOPNOTSUPP) return count;
    technique_ = Technique::poll_first;  // Named pipes, and all pipes before Linux 6.4.
  }
  if (is_ready(fd_, POLLIN)) return read(fd_.get(), buffer, size);
  errno = EAGAIN;
  return -1;
}

bool StreamReader::read_once() {
  if (!fd_) return false;
  std::array<char, kChunk> buffer;
  const ssize_t count = try_read(buffer.data(), buffer.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (count <= 0) close();
  if (count >= kDefaultPipeSize) grow_pipe_once(fd_, has_grown_pipe_);
  on_bytes_({buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))});
  return count > 0;
}

void StreamReader::set_reading(bool reading) {
  if (watch_) watch_->set_active(reading);
}

void StreamReader::drain() {
  constexpr int kMaxReads = 64;  // More than a pipe holds, but a process that keeps writing cannot stall us.
  for (int reads = 0; reads < kMaxReads && read_once(); ++reads) {
  }
}

void StreamReader::close() {
  watch_.reset();
  fd_.reset();
}

StreamWriter::StreamWriter(Loop& loop, Fd fd) : fd_(std::move(fd)) {
  struct stat status {};
  fstat(fd_.get(), &status);
  if (S_ISSOCK(status.st_mode)) {
    technique_ = Technique::socket;
  } else if (S_ISFIFO(status.st_mode) && (fcntl(fd_.get(), F_GETFL) & O_NONBLOCK) == 0) {
    // Reopening the pipe gives a private open file description, which can safely be non-blocking.
    Fd own(open(("/proc/self/fd/" + std::to_string(fd_.get())).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    technique_ = own ? Technique::plain : Technique::poll_and_pipe_buf;
    if (own) fd_ = std::move(own);
  }
  watch_.emplace(loop, fd_.get(), Watch::For::writing, [this] {
    flush();
    if (on_progress) on_progress();
  });
}

size_t StreamWriter::try_write(std::string_view bytes) {
  if (technique_ == Technique::poll_and_pipe_buf && !is_ready(fd_, POLLOUT)) return 0;
  const size_t size =
      technique_ == Technique::poll_and_pipe_buf ? std::min<size_t>(bytes.size(), PIPE_BUF) : bytes.size();
  const ssize_t count = technique_ == Technique::socket
                            ? send(fd_.get(), bytes.data(), size, MSG_DONTWAIT | MSG_NOSIGNAL)
                            : ::write(fd_.get(), bytes.data(), size);
  broken_ = count < 0 && errno != EAGAIN && errno != EINTR;
  return static_cast<size_t>(std::max<ssize_t>(count, 0));
}

void StreamWriter::write(std::string_view bytes, std::shared_ptr<const void> owner) {
  if (!fd_ || finishing_ || broken_ || bytes.empty()) return;
  if (queue_.empty()) bytes.remove_prefix(try_write(bytes));
  if (bytes.empty()) return;
  grow_pipe_once(fd_, has_grown_pipe_);
  queued_ += bytes.size();
  watch_->set_active(true);
  if (owner && bytes.size() > kChunk) {
    queue_.push_back({.borrowed = bytes, .owner = std::move(owner)});
    return;
  }
  // In chunks, so that memory is freed while a large message is written.
  for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), kChunk))) {
    if (queue_.empty() || queue_.back().bytes().size() + bytes.size() > kChunk) queue_.emplace_back();
    queue_.back().copy.append(bytes.substr(0, kChunk));
  }
}

void StreamWriter::flush() {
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

bool StreamWriter::is_all_read() const {
  int unread = 0;
  return queued_ == 0 && ioctl(fd_.get(), FIONREAD, &unread) == 0 && unread == 0;
}

void StreamWriter::finish() {
  finishing_ = true;
  if (watch_) watch_->set_active(true);
}

}  // namespace cordon
