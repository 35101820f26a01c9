#pragma once

// What the host side and the sandbox's init say to each other. The server never holds one of these sockets.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/fd.hpp"
#include "cordon/events.hpp"

namespace cordon {

struct Message {
  enum class Type : std::uint8_t {
    // From init.
    started,    ///< fds: see `StartedFd`.
    failed,     ///< number: exit status. texts: the reason.
    exited,     ///< number: wait status.
    violation,  ///< See `to_message`.
    // Questions carry one descriptor, on which the answer goes.
    hidden_open,   ///< From init. texts: operation, path, rule. Answer: number, or ENOENT.
    covered_open,  ///< From init. texts: a readable path that a cover lacks. Answered once it is in view.
    connect,       ///< From init. number: port. texts: address, "blocking" or "". Answer: ticket or -errno.
    rename,  ///< From init. number: flags. texts: two real paths in different grants. Answer: an errno, or 0.
    make_socket,  ///< To init. number: family. Answer: a TCP socket of the sandbox's network.
    answer,
    // To init.
    signal_command,  ///< number: signal.
    signal_all,      ///< number: signal.
  };

  Type type;
  std::int64_t number = 0;
  std::vector<std::string> texts = {};
  std::vector<Fd> fds = {};
};

enum StartedFd : size_t {
  kUserNamespace,
  kMountNamespace,
  kTunnelListener,
  kProxyListener,
  kDnsDatagrams,
  kDnsListener,
  kStartedFds
};

std::pair<Fd, Fd> make_channel();
/// False when the other side is gone.
bool send_message(int channel, const Message& message);
/// Nothing at the end of the channel (errno 0), or with errno set.
std::optional<Message> receive_message(int channel, bool wait = true);

/// Sends `question` and returns the channel on which its answer will come.
Fd ask(int channel, Message question);
void answer(const Message& question, std::int64_t number, Fd fd = {});

Message to_message(const Violation& violation);
Violation to_violation(const Message& message);

}  // namespace cordon
