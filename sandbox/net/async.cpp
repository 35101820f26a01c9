#include "sandbox/net/async.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>

#include <array>
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <atomic>
#include <thread>

#include "base/error.hpp"
#include "sandbox/net/tls.hpp"

namespace cordon {

void spawn(Loop& loop, Task<> task) {
  asio::co_spawn(loop.context(), std::move(task), asio::detached);
}

namespace {

std::atomic<size_t> open_streams{0};
std::atomic<size_t> most_open_streams{0};

/// asio pools a small allocation for each socket, and never frees it. Scattered among the buffers of a burst
/// of connections, each would keep a page from going back to the system. So they are allocated ahead, in
/// batches.
void count_stream(const Socket::executor_type& executor) {
  constexpr size_t kBatch = 64;
  if (++open_streams <= most_open_streams || ++most_open_streams % kBatch != 0) return;
  std::vector<Socket> spare;
  spare.reserve(kBatch);
  for (std::error_code error; spare.size() < kBatch && !error;)
    spare.emplace_back(executor).open(asio::ip::tcp::v4(), error);
}

}  // namespace

Stream::Stream(Socket connected) : socket(std::move(connected)) {
  count_stream(socket.get_executor());
}

Stream::~Stream() {
  --open_streams;
}

Task<> Stream::write(std::string bytes) {
  if (tls) bytes = tls->encrypt(bytes);
  co_await asio::async_write(socket, asio::buffer(bytes), asio::use_awaitable);
}

Task<bool> Stream::read_more() {
  if (has_ended) co_return false;
  std::array<char, 16384> chunk;
  std::error_code error;
  const size_t count =
      co_await socket.async_read_some(asio::buffer(chunk), asio::redirect_error(asio::use_awaitable, error));
  if (error && error != asio::error::eof) throw std::system_error(error);
  has_ended = static_cast<bool>(error);
  unread += decode({chunk.data(), count});
  co_return !error;
}

std::string Stream::decode(std::string_view received) {
  if (!tls) return std::string(received);
  std::string plain;
  tls->decrypt(received, plain);
  has_ended = has_ended || tls->has_peer_closed();
  return plain;
}

Task<std::string> Stream::take(size_t count) {
  while (unread.size() < count) {
    const bool more = co_await read_more();
    if (!more) throw std::system_error(asio::error::eof);
  }
  std::string taken = unread.substr(0, count);
  unread.erase(0, count);
  co_return taken;
}

Task<std::string> Stream::take_through(std::string delimiter, size_t limit) {
  size_t found = unread.find(delimiter);
  while (found == std::string::npos && unread.size() < limit) {
    const size_t searched = unread.size() - std::min(unread.size(), delimiter.size());
    const bool more = co_await read_more();
    if (!more) throw std::system_error(asio::error::eof);
    found = unread.find(delimiter, searched);
  }
  if (found == std::string::npos || found + delimiter.size() > limit) co_return std::string();
  co_return co_await take(found + delimiter.size());
}

void Stream::finish_sending() {
  if (tls && !has_finished_sending) {
    // If there is no room for it, the peer still sees the end of the TCP stream.
    const std::string alert = tls->close_notify();
    send(socket.native_handle(), alert.data(), alert.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  }
  has_finished_sending = true;
  std::error_code ignored;
  socket.shutdown(Socket::shutdown_send, ignored);
}

void Stream::close() {
  reading_token.reset();
  std::error_code ignored;
  socket.close(ignored);
}

void Stream::abort() {
  const linger at_once{1, 0};
  setsockopt(socket.native_handle(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  close();
}

StreamPtr adopt_socket(Loop& loop, Fd fd, bool is_v6) {
  auto stream = std::make_shared<Stream>(
      Socket(loop.context(), is_v6 ? asio::ip::tcp::v6() : asio::ip::tcp::v4(), fd.get()));
  fd.release();
  // Both ends apply Nagle's algorithm or not as they choose. A second one here would add delay.
  std::error_code not_tcp;
  stream->socket.set_option(asio::ip::tcp::no_delay(true), not_tcp);
  stream->socket.set_option(Socket::keep_alive(true), not_tcp);
  return stream;
}

Deadline::Deadline(Loop& loop, const StreamPtr& stream, std::chrono::milliseconds limit) : timer_(loop) {
  timer_.start(limit, [stream] {
    std::error_code ignored;
    stream->socket.shutdown(Socket::shutdown_receive, ignored);
    stream->socket.cancel(ignored);
  });
}

Task<> Event::wait() {
  std::error_code cancelled;
  co_await timer_.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
}

Task<bool> await_answer(Loop& loop, std::function<void(std::function<void(bool)>)> ask) {
  const auto answer = std::make_shared<bool>(false);
  const auto answered = std::make_shared<Event>(loop);
  ask([answer, answered](bool allow) {
    *answer = allow;
    answered->set();
  });
  co_await answered->wait();
  co_return *answer;
}

Task<> pause_for(Loop& loop, std::chrono::milliseconds time) {
  asio::steady_timer timer(loop.context(), time);
  co_await timer.async_wait(asio::use_awaitable);
}

Task<> until_readable(Loop& loop, int fd) {
  struct Borrowed : asio::posix::stream_descriptor {
    using asio::posix::stream_descriptor::stream_descriptor;
    ~Borrowed() { release(); }
  } waiter(loop.context(), fd);
  co_await waiter.async_wait(Borrowed::wait_read, asio::use_awaitable);
}

Task<bool> run_blocking(Loop& loop, std::function<void()> work, std::chrono::milliseconds limit) {
  constexpr int kMaxThreads = 2048;
  static std::atomic<int> running{0};
  if (running >= kMaxThreads) co_return false;
  struct Shared {
    Fd signal;
    std::atomic<bool> done{false};
  };
  const auto shared = std::make_shared<Shared>();
  shared->signal = Fd(check(eventfd(0, EFD_CLOEXEC), "wait for a look-up"));
  std::thread worker([shared, work = std::move(work)] {
    work();
    shared->done = true;
    eventfd_write(shared->signal.get(), 1);
    --running;
  });
  ++running;
  worker.detach();
  Timer timer(loop);
  timer.start(limit, [shared] { eventfd_write(shared->signal.get(), 1); });
  co_await until_readable(loop, shared->signal.get());
  co_return shared->done.load();
}

}  // namespace cordon
