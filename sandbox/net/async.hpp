#pragma once

// What the network code shares on top of asio's coroutines. I/O errors travel as exceptions.

#include <asio/awaitable.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "base/fd.hpp"
#include "base/loop_context.hpp"
#include "base/watch.hpp"

namespace cordon {

template <typename Result = void>
using Task = asio::awaitable<Result>;
using Socket = asio::ip::tcp::socket;

/// Runs a task on its own. An exception ends that task alone.
void spawn(Loop& loop, Task<> task);

class TlsSession;

/// A TCP connection, with the bytes that were read from it but not yet used.
class Stream {
 public:
  explicit Stream(Socket connected);
  ~Stream();

  Task<> write(std::string bytes);
  /// Adds to `unread`, though under TLS perhaps nothing. False at the end of the stream.
  Task<bool> read_more();
  /// The plain text in bytes that were read from `socket`. It may set `has_ended`.
  std::string decode(std::string_view received);
  Task<std::string> take(size_t count);
  /// Up to and including `delimiter`; empty if that does not come within `limit` bytes.
  Task<std::string> take_through(std::string delimiter, size_t limit);

  void finish_sending();
  void close();
  /// Closes so that the peer sees an error, and not a clean end.
  void abort();

  Socket socket;
  /// If set, all that passes through `socket` is encrypted.
  std::unique_ptr<TlsSession> tls;
  std::string unread;
  /// asio reports the end of a stream once; a second read would wait for ever.
  bool has_ended = false;
  /// The last bytes may still wait in the kernel, and `abort` would discard them.
  bool has_finished_sending = false;
  /// Lives as long as the stream.
  std::shared_ptr<void> token;
  /// Lives until nothing more will be read.
  std::shared_ptr<void> reading_token;
};
using StreamPtr = std::shared_ptr<Stream>;

/// A connected Unix socket works too.
StreamPtr adopt_socket(Loop& loop, Fd fd, bool is_v6 = false);

/// Cancels whatever waits on `stream` when the time is up.
class Deadline {
 public:
  Deadline(Loop& loop, const StreamPtr& stream, std::chrono::milliseconds limit);
  bool has_passed() const { return !timer_.is_running(); }

 private:
  Timer timer_;
};

/// Lets a task wait until some other code on the loop calls `set`.
class Event {
 public:
  explicit Event(Loop& loop, std::chrono::steady_clock::time_point deadline =
                                 std::chrono::steady_clock::time_point::max())
      : timer_(loop.context(), deadline) {}
  void set() { timer_.expires_at({}); }
  /// Also returns at the deadline.
  Task<> wait();

 private:
  asio::steady_timer timer_;
};

/// Has `ask` put a question to the embedding program, and waits for the answer.
Task<bool> await_answer(Loop& loop, std::function<void(std::function<void(bool)>)> ask);

Task<> pause_for(Loop& loop, std::chrono::milliseconds time);
Task<> until_readable(Loop& loop, int fd);

/// Runs `work` on a new thread. It must own all that it uses: the task may be destroyed first.
/// False when it takes longer than `limit`, or too many are running.
Task<bool> run_blocking(Loop& loop, std::function<void()> work, std::chrono::milliseconds limit);

}  // namespace cordon
