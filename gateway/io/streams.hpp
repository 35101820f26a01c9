#pragma once

// Byte streams on the loop. Neither blocks, and neither changes the flags of a descriptor that it inherited.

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

class Inlet {
 public:
  /// `on_bytes` gets an empty view at the end of the stream.
  Inlet(Loop& loop, Fd fd, std::function<void(std::string_view)> on_bytes);

  void set_reading(bool reading);
  /// Reads what is there now, even while paused.
  void drain();
  /// Without a callback. The writer gets SIGPIPE.
  void close();
  bool is_open() const { return static_cast<bool>(fd_); }
  int fd() const { return fd_.get(); }

 private:
  enum class Way { unless_it_waits, after_poll };
  ssize_t try_read(char* buffer, size_t size);
  bool read_once();

  Fd fd_;
  Way way_ = Way::after_poll;
  bool is_wide_ = false;
  std::function<void(std::string_view)> on_bytes_;
  std::optional<Watch> watch_;
};

class Outlet {
 public:
  Outlet(Loop& loop, Fd fd);

  /// Queues what the descriptor does not take at once. After the reader has gone, discards it.
  /// Many bytes are not copied if they come with an `owner` that keeps them alive.
  void write(std::string_view bytes, std::shared_ptr<const void> owner = nullptr);
  /// Closes once the queue is empty.
  void finish();
  size_t queued() const { return queued_; }
  bool is_congested() const { return queued_ >= kHighWater; }
  bool is_open() const { return static_cast<bool>(fd_); }

  /// Called from the loop when queued bytes have gone out, or the reader has gone.
  std::function<void()> on_progress;

 private:
  enum class Way { plain, socket, in_small_pieces };
  struct Piece {
    std::string copy = {};
    std::string_view borrowed = {};
    std::shared_ptr<const void> owner = nullptr;

    std::string_view bytes() const { return owner ? borrowed : copy; }
  };
  /// How many bytes were taken.
  size_t try_write(std::string_view bytes);
  void flush();

  Fd fd_;
  Way way_ = Way::plain;
  std::optional<Watch> watch_;
  std::deque<Piece> queue_;
  size_t sent_of_first_ = 0;
  size_t queued_ = 0;
  bool is_wide_ = false;
  bool finishing_ = false;
  bool broken_ = false;
};

}  // namespace cordon
