#include "gateway/relay/mode.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>
#include <string>
#include <utility>

#include "base/files.hpp"
#include "cordon/sandbox.hpp"
#include "mcp/sniff.hpp"

namespace cordon {
namespace {

constexpr size_t kPeekBytes = size_t{64} << 10;
/// No client sends this much before its first message.
constexpr size_t kPlentyOfInput = 4096;

struct Waiting {
  /// Empty at end of file.
  std::string bytes;
  /// No other input will follow.
  bool is_all = false;
};

/// What is waiting on stdin, or nullopt if nothing has arrived yet.
std::optional<Waiting> peek(int timeout_ms) {
  struct stat status {};
  pollfd state{STDIN_FILENO, POLLIN | POLLRDHUP, 0};
  if (fstat(STDIN_FILENO, &status) != 0 || S_ISCHR(status.st_mode))
    return Waiting{.bytes = "", .is_all = isatty(STDIN_FILENO) == 0};
  if (poll(&state, 1, timeout_ms) <= 0) return std::nullopt;
  const bool has_ended = S_ISREG(status.st_mode) || (state.revents & (POLLHUP | POLLRDHUP)) != 0;
  std::string bytes(kPeekBytes, '\0');
  ssize_t count = 0;
  if (S_ISSOCK(status.st_mode)) {
    count = recv(STDIN_FILENO, bytes.data(), bytes.size(), MSG_PEEK | MSG_DONTWAIT);
  } else if (S_ISFIFO(status.st_mode)) {
    const Pipe copy = make_pipe();
    count = tee(STDIN_FILENO, copy.write.get(), bytes.size(), SPLICE_F_NONBLOCK);
    if (count > 0) count = read(copy.read.get(), bytes.data(), bytes.size());
  } else if (S_ISREG(status.st_mode)) {
    count = pread(STDIN_FILENO, bytes.data(), bytes.size(), lseek(STDIN_FILENO, 0, SEEK_CUR));
  }
  if (count < 0) return std::nullopt;
  bytes.resize(static_cast<size_t>(count));
  const bool is_all = bytes.empty() || (has_ended && bytes.size() < kPeekBytes);
  return Waiting{.bytes = std::move(bytes), .is_all = is_all};
}

/// Whether the command can have stdin itself. Relaying would take input from a command that reads none.
bool needs_no_watch(const Waiting& waiting, McpNeed need, bool to_terminal) {
  if (need == McpNeed::none) return true;
  if (mcp::MessageFinder().finds_message_in(waiting.bytes)) return false;
  if (waiting.is_all) return true;
  return need == McpNeed::wanted &&
         (to_terminal || waiting.bytes.empty() || waiting.bytes.size() >= kPlentyOfInput);
}

}  // namespace

Mode first_mode(const ModeChoice& choice) {
  if (choice.force_mcp) return Mode::mcp;
  const bool can_inherit =
      is_safe_stream(STDIN_FILENO) && is_safe_stream(STDOUT_FILENO) && is_safe_stream(STDERR_FILENO);
  const Mode plain = can_inherit ? Mode::inherit : Mode::bytes;
  const bool is_required = choice.need == McpNeed::required;
  if (choice.force_raw && !is_required) return plain;
  const Mode relayed = choice.force_raw ? Mode::bytes : Mode::undecided;
  // An MCP client never gives its server a terminal as stdout, whereas `git log | cordon less` needs one.
  constexpr int kTerminalTimeoutMs = 100;
  const bool to_terminal = isatty(STDOUT_FILENO) != 0;
  const auto waiting = peek(to_terminal ? kTerminalTimeoutMs : 0);
  if (!waiting) return to_terminal && !is_required ? plain : relayed;
  const bool starts_plain = mcp::sniff(waiting->bytes, waiting->bytes.empty()) == mcp::Sniffed::other;
  return starts_plain && needs_no_watch(*waiting, choice.need, to_terminal) ? plain : relayed;
}

}  // namespace cordon
