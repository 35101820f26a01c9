#pragma once

// Non-blocking byte streams on the event loop. They never set O_NONBLOCK on an inherited descriptor, because
// other processes share its flags.

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "base/watch.hpp"

namespace cordon {

/// How much may wait for a slow reader before its writer is paused.
inline constexpr size_t kHighWater = size_t{1} << 20;

/// A copy of an inherited descriptor.
Fd duplicate(int fd);

class StreamReader {
 public:
  /// `on_bytes` gets an empty view at the end of the stream.
  StreamReader(Loop& loop, Fd fd, std::function<void(std::string_view)> on_bytes);

  void set_reading(bool reading);
  /// Reads what is there now, even while paused.
  void drain();
  /// Makes no callback. The process at the other end gets SIGPIPE.
  void close();
  bool is_open() const { return static_cast<bool>(fd_); }
  int fd() const { return fd_.get(); }

 private:
  /// How to read without blocking.
  enum class Technique { nowait_flag, poll_first };
  ssize_t try_read(char* buffer, size_t size);
  bool read_once();

  Fd fd_;
  Technique technique_ = Technique::poll_first;
  bool has_grown_pipe_ = false;
  std::function<void(std::string_view)> on_bytes_;
  std::optional<Watch> watch_;
};

class StreamWriter {
 public:
  StreamWriter(Loop& loop, Fd fd);

  /// Queues what the descriptor does not take at once. After the reader has gone, discards it.
  /// A large write is queued without a copy if it comes with an `owner` that keeps the bytes alive.
  void write(std::string_view bytes, std::shared_ptr<const void> owner = nullptr);
  /// Closes once the queue is empty.
  void finish();
  size_t queued() const { return queued_; }
  /// For a pipe: whether its reader has taken all that was written.
  bool is_all_read() const;
  bool is_congested() const { return queued_ >= kHighWater; }
  bool is_open() const { return static_cast<bool>(fd_); }

  /// Called from the loop when queued bytes have gone out, or the reader has gone.
  std::function<void()> on_progress;

 private:
  /// How to write without blocking.
  enum class Technique { plain, socket, poll_and_pipe_buf };
  struct Piece {
    std::string copy = {};
    std::string_view borrowed = {};
    std::shared_ptr<const void> owner = nullptr;

    std::string_view bytes() const { return owner ? borrowed : copy; }
  };
  /// Returns how many bytes were written.
  size_t try_write(std::string_view bytes);
  void flush();

  Fd fd_;
  Technique technique_ = Technique::plain;
  std::optional<Watch> watch_;
  std::deque<Piece> queue_;
  size_t sent_of_first_ = 0;
  size_t queued_ = 0;
  bool has_grown_pipe_ = false;
  bool finishing_ = false;
  bool broken_ = false;
};

}  // namespace cordon
