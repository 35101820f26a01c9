#include "gateway/relay/mode.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/files.hpp"
#include "cordon/sandbox.hpp"
#include "mcp/sniff.hpp"

namespace cordon {
namespace {

/// The bytes waiting on stdin. Empty at end of file, and nullopt if none have arrived yet.
std::optional<std::string> peek(int timeout_ms) {
  struct stat status {};
  pollfd state{STDIN_FILENO, POLLIN, 0};
  if (fstat(STDIN_FILENO, &status) != 0 || S_ISCHR(status.st_mode)) return "";
  if (poll(&state, 1, timeout_ms) <= 0) return std::nullopt;
  std::string bytes(size_t{64} << 10, '\0');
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
  return bytes;
}

}  // namespace

Mode first_mode(bool force_mcp, bool force_raw) {
  if (force_mcp) return Mode::mcp;
  const bool can_inherit =
      is_safe_stream(STDIN_FILENO) && is_safe_stream(STDOUT_FILENO) && is_safe_stream(STDERR_FILENO);
  const Mode plain = can_inherit ? Mode::inherit : Mode::bytes;
  if (force_raw) return plain;
  // An MCP client never gives its server a terminal as stdout, whereas `git log | cordon less` needs one.
  constexpr int kTerminalTimeoutMs = 100;
  const bool to_terminal = isatty(STDOUT_FILENO) != 0;
  const auto waiting = peek(to_terminal ? kTerminalTimeoutMs : 0);
  if (!waiting) return to_terminal ? plain : Mode::undecided;
  return mcp::sniff(*waiting, waiting->empty()) == mcp::Sniffed::other ? plain : Mode::undecided;
}

}  // namespace cordon
