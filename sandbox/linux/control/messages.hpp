// What the gateway and init say to each other. In order:
//
//   gateway   Launch, Filters (see launch.hpp)
//   init      Ready, or Failed
//   init      Started, or Failed. The broker's messages may come before it, since it sees the command's exec.
//   both      the broker's messages and the gateway's requests
//   init      Exited
//
// The gateway does not trust init once the command runs. It ends the sandbox at the first message that is
// malformed or out of turn, and checks the paths in each request against its own copy of the rules.
#pragma once

#include <cerrno>

#include "base/channel.hpp"
#include "base/path.hpp"
#include "cordon/events.hpp"

namespace cordon {

CORDON_LAST_VALUE(ViolationKind, limit)
CORDON_LAST_VALUE(Grant, socket)
CORDON_MEMBERS(Violation, kind, operation, target, rule, grant, grant_target)

}  // namespace cordon

namespace cordon::control {

/// Text that the command chose is cut to this, so that a message fits in a packet.
inline std::string clipped(const std::string& text) {
  constexpr size_t kMaxText = 8192;
  return text.substr(0, kMaxText);
}

/// The rules are matched against the text of a path, so ".." or a NUL in it would get past them.
inline bool is_normal_path(const std::string& text) {
  return text.find('\0') == std::string::npos && text == normal_path(text);
}

/// The answer to most questions.
struct Result {
  /// An errno, or 0.
  int error = 0;
};
CORDON_MEMBERS(Result, error)

// From init itself

struct NamespaceHandles {
  Fd user_namespace;
  Fd mount_namespace;
  Fd root_folder;
  // Sockets in the sandbox's network, which the gateway serves.
  Fd proxy_listener;
  Fd dns_datagrams;
  Fd dns_listener;
};
CORDON_MEMBERS(NamespaceHandles, user_namespace, mount_namespace, root_folder, proxy_listener, dns_datagrams,
               dns_listener)

/// The sandbox is set up, and no untrusted code has run yet.
struct Ready {
  std::optional<NamespaceHandles> namespaces;
};
CORDON_MEMBERS(Ready, namespaces)

/// The command's exec has succeeded.
struct Started {};
inline std::tuple<> members_of(Started& /*value*/) {
  return {};
}

struct Failed {
  std::string reason;
  int exit_status = kStatusOwnFailure;
  /// The gateway adds advice, since only it knows the path of the program that needs permission.
  bool lacks_namespaces = false;

  /// Describes the exception that is being handled.
  static Failed from_current_exception();
  bool is_valid() const { return exit_status >= kStatusOwnFailure && exit_status <= kStatusNotFound; }
};
CORDON_MEMBERS(Failed, reason, exit_status, lacks_namespaces)

struct Exited {
  int wait_status = 0;
};
CORDON_MEMBERS(Exited, wait_status)

// The broker's questions

struct AccessAnswer {
  int error = 0;
  /// With `AccessRefused::kIsShown`, where no mount shows it: what the command reads in the file's place.
  std::optional<Fd> copy = {};
};
CORDON_MEMBERS(AccessAnswer, error, copy)

/// The rules refuse a file or socket, and the call waits. Only the gateway can see whether a hidden path
/// exists, and it may change the rules. It answers 0 once it has reported the refusal, ENOENT, or one of the
/// constants.
struct AccessRefused {
  /// The command may have a copy of the file (see ScreenedFiles), or may look the folder up.
  static constexpr int kIsShown = -1;
  static constexpr int kHasNewRules = -2;

  Violation violation;
  /// See `Probed`.
  bool is_probe = false;
  /// Of the rules that refused it. `nullopt` if the call will not be judged again.
  std::optional<std::uint64_t> rules_version = {};
  Fd reply_channel = {};

  using Answer = AccessAnswer;
  bool is_valid() const { return is_normal_path(violation.target); }
};
CORDON_MEMBERS(AccessRefused, violation, is_probe, rules_version, reply_channel)

/// The command has found nothing at a path where the sandbox does not show the host's file, or was told that
/// it may not write there. It does not wait for an answer.
struct Probed {
  Violation violation;

  bool is_valid() const { return is_normal_path(violation.target); }
};
CORDON_MEMBERS(Probed, violation)

/// The command is binding a TCP socket.
struct Bound {
  std::uint16_t port = 0;
};
CORDON_MEMBERS(Bound, port)

/// A path that an `allowRead` glob reopens is missing from the cover above it. Answered once it is mounted.
struct MountReopenedPath {
  std::string path;
  Fd reply_channel = {};

  using Answer = Result;
  bool is_valid() const { return is_normal_path(path); }
};
CORDON_MEMBERS(MountReopenedPath, path, reply_channel)

/// The command is connecting a TCP socket. After an answer of 0, the broker connects it on loopback, and
/// sends the other end as an `Accepted` on the reply channel.
struct ConnectTcp {
  std::string address;
  std::uint16_t port = 0;
  bool is_blocking = false;
  Fd reply_channel = {};

  using Answer = Result;
  bool is_valid() const { return port != 0 && Address::parse(address); }
};
CORDON_MEMBERS(ConnectTcp, address, port, is_blocking, reply_channel)

/// A packet cannot be a descriptor alone, so a failure is sent too.
using Accepted = std::optional<Fd>;

/// Connects `socket`, which should be non-blocking, to one of the host's Unix sockets.
struct ConnectHostSocket {
  std::string path;
  Fd socket;
  Fd reply_channel = {};

  using Answer = Result;
  bool is_valid() const { return is_normal_path(path); }
};
CORDON_MEMBERS(ConnectHostSocket, path, socket, reply_channel)

/// Creates or removes a granted entry; see `FileRules::is_changed_on_host`. Also removes one that an earlier
/// rule's mount keeps busy. Answered once the mounts agree.
struct ChangeOnHost {
  enum class Act { make_file, make_folder, remove_file, remove_folder };
  Act act = Act::make_file;
  std::string path;
  std::uint32_t mode = 0;
  Fd reply_channel = {};

  using Answer = Result;
  bool is_valid() const { return is_normal_path(path) && mode <= 0777; }
};
CORDON_LAST_VALUE(ChangeOnHost::Act, remove_folder)
CORDON_MEMBERS(ChangeOnHost, act, path, mode, reply_channel)

/// A rename from one grant to another. In the sandbox they are two mounts, so the kernel would answer EXDEV.
struct RenameOnHost {
  enum class Mode { replace, no_replace, exchange };
  std::string from;
  std::string to;
  Mode mode = Mode::replace;
  /// As the broker has checked them.
  bool from_is_folder = false;
  bool to_is_folder = false;
  /// While the gateway has this open, the rename lock holds even if init ends.
  std::optional<Fd> lock_file = {};
  Fd reply_channel = {};

  using Answer = Result;
  bool is_valid() const { return is_normal_path(from) && is_normal_path(to); }
};
CORDON_LAST_VALUE(RenameOnHost::Mode, exchange)
CORDON_MEMBERS(RenameOnHost, from, to, mode, from_is_folder, to_is_folder, lock_file, reply_channel)

/// The host has mounted or unmounted something. Answered once the sandbox's mounts agree.
struct FollowHostMounts {
  Fd reply_channel = {};

  using Answer = Result;
};
CORDON_MEMBERS(FollowHostMounts, reply_channel)

using FromInit =
    std::variant<Ready, Started, Failed, Exited, Violation, AccessRefused, MountReopenedPath, ConnectTcp,
                 ConnectHostSocket, RenameOnHost, FollowHostMounts, Probed, ChangeOnHost, Bound>;

/// How far init has come, as the gateway has heard.
enum class Phase { setting_up, starting, running, ended };

/// The phase after `message`. Throws a ProtocolError if init may not send it in `phase`.
Phase next_phase(Phase phase, const FromInit& message);

/// Sends a violation to the gateway.
void report(int channel, Violation violation);

// The gateway's requests

struct Signal {
  enum class Target { command, all };
  Target target = Target::command;
  int number = 0;
};
CORDON_LAST_VALUE(Signal::Target, all)
CORDON_MEMBERS(Signal, target, number)

/// An unconnected TCP socket, and the loopback address at which it reaches the command's listener.
struct InnerSocket {
  Fd socket;
  std::string address;

  bool is_valid() const { return Address::parse(address).value_or(Address()).is_loopback(); }
};
CORDON_MEMBERS(InnerSocket, socket, address)

/// Asks for the way to a published port.
struct MakeSocket {
  bool is_ipv6 = false;
  std::uint16_t port = 0;
  Fd reply_channel = {};
  using Answer = std::optional<InnerSocket>;
};
CORDON_MEMBERS(MakeSocket, is_ipv6, port, reply_channel)

/// A `LiveRules` follows on the reply channel; see launch.hpp. Answered once it holds for every later call.
struct ReplaceRules {
  Fd reply_channel = {};

  using Answer = Result;
};
CORDON_MEMBERS(ReplaceRules, reply_channel)

using ToInit = std::variant<Signal, MakeSocket, ReplaceRules>;

}  // namespace cordon::control
