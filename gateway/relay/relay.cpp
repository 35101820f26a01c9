#include "gateway/relay/relay.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/printable.hpp"
#include "base/text.hpp"
#include "mcp/sniff.hpp"

namespace cordon {
namespace {

using namespace std::chrono_literals;

/// How long a banner waits for the client's first message, which would send it to stderr.
constexpr auto kOutputHold = 500ms;
/// How long the start of a first line waits for more.
constexpr auto kInputHold = 1s;
constexpr auto kStderrStall = 1s;
constexpr size_t kStderrTail = 2000;
constexpr auto kTrimDelay = 1s;

/// The allocator would keep what a burst has left between the blocks that are still in use.
void trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

Fd without_blocking(Fd fd) {
  check(fcntl(fd.get(), F_SETFL, O_NONBLOCK), "set up a pipe");
  return fd;
}

std::string printable_lines(std::string_view text) {
  std::string result;
  for (const std::string_view line : split(text, "\r\n")) result += "\n" + printable(line, kStderrTail);
  return result;
}

mcp::SessionHost on_loop(mcp::SessionHost host, Loop& loop) {
  host.now = [] {
    return std::chrono::duration_cast<mcp::Milliseconds>(std::chrono::steady_clock::now().time_since_epoch());
  };
  host.after = [&loop](mcp::Milliseconds delay, std::function<void()> on_time) {
    auto timer = std::make_shared<Timer>(loop);
    timer->start(delay, std::move(on_time));
    return timer;
  };
  return host;
}

}  // namespace

Relay::Relay(Loop& loop, Log& log, Mode mode, mcp::SessionRules rules, mcp::SessionHost host,
             RelayEvents events)
    : loop_(loop),
      log_(log),
      mode_(mode),
      message_limit_(rules.message_limit),
      events_(std::move(events)),
      session_({[this](std::string_view line) { send_to_client(line); },
                [this](std::string_view line) {
                  if (to_server_) to_server_->write(line, client_framer_.owner_of(line));
                },
                [this](std::string_view line) { log_.pass(line, true); }},
               on_loop(std::move(host), loop), std::move(rules)),
      client_framer_(message_limit_, [this](const mcp::Frame& frame) { session_.from_client(frame); }),
      server_framer_(message_limit_, [this](const mcp::Frame& frame) { session_.from_server(frame); }),
      from_client_(loop, duplicate(STDIN_FILENO), [this](std::string_view bytes) { on_client_bytes(bytes); }),
      to_client_(loop, duplicate(STDOUT_FILENO)),
      input_timer_(loop),
      hold_timer_(loop),
      stderr_stall_(loop),
      patience_(loop),
      trim_(loop) {
  // The two copies are now the only ones, so closing one is seen at its other end.
  const Fd nothing(check(open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null"));
  dup2(nothing.get(), STDIN_FILENO);
  dup2(nothing.get(), STDOUT_FILENO);
  hang_up_.emplace(loop, from_client_.fd(), Watch::For::hang_up, [this] {
    hang_up_->set_active(false);
    client_has_hung_up_ = true;
    balance();
  });
  to_client_.on_progress = [this] { balance(); };
  log_.outlet().on_progress = [this] {
    stderr_stall_.cancel();
    stderr_is_stalled_ = false;
    balance();
  };
}

std::array<Fd, 3> Relay::connect_server() {
  Pipe input = make_pipe();
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  to_server_.emplace(loop_, without_blocking(std::move(input.write))).on_progress = [this] { balance(); };
  from_server_.emplace(loop_, without_blocking(std::move(output.read)),
                       [this](std::string_view bytes) { on_server_bytes(bytes); });
  server_stderr_.emplace(loop_, without_blocking(std::move(errors.read)),
                         [this](std::string_view bytes) { on_server_stderr(bytes); });
  return {std::move(input.read), std::move(output.write), std::move(errors.write)};
}

void Relay::send_to_client(std::string_view bytes) {
  if (mode_ == Mode::mcp && !output_ends_line_) to_client_.write("\n");
  to_client_.write(bytes, server_framer_.owner_of(bytes));
  if (!bytes.empty()) output_ends_line_ = bytes.back() == '\n';
}

void Relay::on_client_bytes(std::string_view bytes) {
  if (mode_ == Mode::undecided) {
    held_input_ += bytes;
    decide(bytes.empty());
  } else if (mode_ == Mode::mcp) {
    client_framer_.feed(bytes);
  } else if (to_server_) {
    to_server_->write(bytes);
  }
  if (bytes.empty()) {
    client_framer_.finish();
    session_.client_ended();
    input_has_ended_ = true;
  }
  balance();
}

void Relay::decide(bool is_all) {
  const mcp::Sniffed verdict = mcp::sniff(held_input_, is_all);
  if (verdict == mcp::Sniffed::undecided) {
    input_timer_.start(kInputHold, [this] { decide(true); });
    return;
  }
  input_timer_.cancel();
  mode_ = verdict == mcp::Sniffed::mcp ? Mode::mcp : Mode::bytes;
  log_.debug(mode_ == Mode::mcp ? "the client speaks MCP" : "the input is not MCP; passing bytes");
  if (!held_input_.empty()) on_client_bytes(std::exchange(held_input_, {}));
  release_held_output();
}

void Relay::release_held_output() {
  holding_output_ = false;
  hold_timer_.cancel();
  if (!held_output_.empty()) on_server_bytes(std::exchange(held_output_, {}));
  if (from_server_ && !from_server_->is_open()) on_server_bytes({});
}

void Relay::on_server_bytes(std::string_view bytes) {
  if (mode_ == Mode::mcp) {
    server_framer_.feed(bytes);
    if (bytes.empty()) server_framer_.finish();
  } else if (mode_ == Mode::undecided && holding_output_) {
    held_output_ += bytes;
    if (!hold_timer_.is_running()) hold_timer_.start(kOutputHold, [this] { release_held_output(); });
  } else {
    send_to_client(bytes);
    if (bytes.empty() && mode_ == Mode::bytes) to_client_.finish();
  }
  balance();
}

void Relay::on_server_stderr(std::string_view bytes) {
  stderr_tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), kStderrTail));
  stderr_tail_.erase(0, stderr_tail_.size() - std::min(stderr_tail_.size(), kStderrTail));
  log_.pass(bytes, mode_ == Mode::mcp);
  balance();
}

/// Decides anew who may be read, after anything has moved.
void Relay::balance() {
  if (!trim_.is_running()) trim_.start(kTrimDelay, trim_heap);
  // Cordon's own answers fill the queue of the side that asked. That stops the asker only far beyond any one
  // message, or a peer that writes before it reads would deadlock.
  const size_t far_beyond = 2 * message_limit_ + 4 * kHighWater;
  const size_t held = session_.bytes_held_for_server();
  if (input_has_ended_ && to_server_ && held == 0) to_server_->finish();
  const size_t for_server = held + (to_server_ ? to_server_->queued() : 0);
  hang_up_->set_active(for_server >= kHighWater && !client_has_hung_up_);
  from_client_.set_reading(for_server < kHighWater &&
                           (mode_ != Mode::mcp || to_client_.queued() < far_beyond));
  if (from_server_) {
    from_server_->set_reading(!to_client_.is_congested() && held_output_.size() < kHighWater &&
                              to_server_->queued() < far_beyond);
    // A client that never reads stderr must not stop its server. A plain command waits, as it would alone.
    const bool stderr_is_full = log_.outlet().is_congested();
    if (stderr_is_full && mode_ == Mode::mcp && !stderr_is_stalled_ && !stderr_stall_.is_running()) {
      stderr_stall_.start(kStderrStall, [this] {
        stderr_is_stalled_ = true;
        balance();
      });
    }
    server_stderr_->set_reading(!stderr_is_full || stderr_is_stalled_);
    if (mode_ != Mode::mcp && !to_client_.is_open()) from_server_->close();
    if (mode_ != Mode::mcp && !log_.outlet().is_open()) server_stderr_->close();
    if (mode_ == Mode::bytes && !to_server_->is_open()) from_client_.close();
    if (mode_ == Mode::mcp && !ended_ && (is_client_done() || !from_server_->is_open())) {
      if (!to_client_.is_open()) to_server_->finish();
      events_.winding_down();
    }
  }
  if (!ended_) return;
  const bool awaits_request =
      patience_.is_running() && from_client_.is_open() && mode_ != Mode::bytes && !session_.has_been_asked();
  if (awaits_request) return;
  from_client_.close();
  if (!held_output_.empty()) release_held_output();
  if (to_client_.queued() == 0) events_.finished();
}

std::string Relay::last_words(const std::string& reason) {
  if (from_server_) {
    from_server_->drain();
    server_stderr_->drain();
    server_framer_.finish();
  }
  const std::string tail = printable_lines(std::exchange(stderr_tail_, {}));
  return tail.empty() ? reason : reason + " The end of its stderr:" + tail;
}

void Relay::server_crashed(const std::string& reason) {
  session_.server_crashed(last_words(reason));
  to_server_.reset();
  from_server_.reset();
  server_stderr_.reset();
  balance();
}

void Relay::server_restarted() {
  session_.server_restarted();
  balance();
}

void Relay::server_ended(const std::string& reason, std::chrono::milliseconds patience) {
  session_.server_ended(last_words(reason));
  if (mode_ != Mode::bytes) from_client_.drain();
  ended_ = true;
  if (patience > 0ms) patience_.start(patience, [this] { balance(); });
  balance();
}

}  // namespace cordon
