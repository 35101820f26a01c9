#pragma once

// What a sandbox tells the embedding program, and asks of it.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "cordon/host.hpp"
#include "cordon/inspection.hpp"

namespace cordon {

enum class ViolationKind { file_read, file_write, network, socket, syscall, limit };

/// The grant that would have allowed the act.
enum class Grant {
  none,
  read,
  write,
  /// The target's whole folder must be granted.
  write_folder,
  /// The target itself is hidden.
  read_and_write,
  /// A folder above the target is hidden.
  read_and_write_folder,
  host,
  socket,
};

/// One refusal. `target` holds the sandboxed program's own bytes: escape it before showing it.
struct Violation {
  ViolationKind kind = ViolationKind::syscall;
  std::string operation;
  std::string target;
  std::string rule;
  Grant grant = Grant::none;
  /// What the grant must name, if that is not the target: the address that a host's name led to.
  std::string grant_target = {};
};

using ViolationHandler = std::function<void(const Violation&)>;

constexpr std::string_view name_of(ViolationKind kind) {
  switch (kind) {
    case ViolationKind::file_read:
      return "file.read";
    case ViolationKind::file_write:
      return "file.write";
    case ViolationKind::network:
      return "network";
    case ViolationKind::socket:
      return "socket";
    case ViolationKind::limit:
      return "limit";
    case ViolationKind::syscall:
      break;
  }
  return "syscall";
}

/// They are called one at a time: on the sandbox's own thread, or on the one that runs its Loop. Some come
/// before the Sandbox's constructor returns. The sandbox's network is paused while one runs.
/// One that throws ends the sandbox, and the exception leaves `Sandbox::wait` or `Loop::run`.
struct SandboxEvents {
  ViolationHandler violation = [](const Violation&) {};
  /// Something that the user should know, such as a rule that cannot be applied.
  std::function<void(const std::string&)> notice = [](const std::string&) {};
  std::function<void(const std::string&)> debug = [](const std::string&) {};
  /// A connection to an allowed host is being made.
  std::function<void(const Destination&)> connecting = [](const Destination&) {};
  /// The last chance to widen the lists for the connection at hand.
  std::function<void()> before_network_refusal = [] {};
  /// If set, decides about a destination that is on neither list. The connection is held until the answer,
  /// which may be given later and from any thread. Dropping every copy of the function refuses.
  std::function<void(const Destination&, std::function<void(bool allow)>)> ask = nullptr;
  /// The command has ended with this wait status, and no other process is left.
  std::function<void(int)> exit = [](int) {};
  /// If set, gets the notices which say that the boundary is weaker than usual, and `notice` gets the rest.
  std::function<void(const std::string&)> weakening = nullptr;
  /// The command looked for a file or socket that the host has and was told that there is none, or asked
  /// whether it may write and was told no. That is routine, but may explain a later failure.
  ViolationHandler clue = [](const Violation&) {};
  /// If set, the command's $BROWSER is a stub that hands its address to this function, to be shown to the
  /// user. The loopback port that the address redirects to is published for ten minutes. `url` is an http://
  /// or https:// address in printable ASCII, which the command chose.
  std::function<void(const std::string& url)> sign_in = nullptr;
  /// If set, comes before each refusal of a file or socket that a grant would lift. The system call waits
  /// until `resume` is called, from any thread, or its last copy is dropped. If `Sandbox::set_file_rules` was
  /// called meanwhile, the system call is judged again.
  std::function<void(const Violation&, std::function<void()> resume)> ask_access = nullptr;
  /// The command has bound a TCP socket to a port of its own choice, which is not published.
  std::function<void(std::uint16_t port)> listening = [](std::uint16_t) {};
  /// If set, the connections to all hosts are read, and it decides each HTTP request that the rules allow.
  /// The answer is given as for `ask`.
  std::function<void(const HttpRequest&, std::function<void(bool allow)>)> filter_request = nullptr;
  /// If set, decides a request that `rule` asks about, which is otherwise refused. `rule` is null if grants
  /// name the host, and none covers the request. The answer is given as for `ask`.
  std::function<void(const HttpRequest&, const RequestRule* rule, std::function<void(bool allow)>)>
      ask_request = nullptr;
};

}  // namespace cordon
