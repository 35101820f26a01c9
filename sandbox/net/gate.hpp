#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>

#include "base/fd.hpp"
#include "base/watch.hpp"
#include "cordon/events.hpp"
#include "sandbox/net/fake_addresses.hpp"
#include "sandbox/net/layout.hpp"
#include "sandbox/policy/network_rules.hpp"

namespace cordon {

namespace limits {
inline constexpr size_t kConnections = 2048;
inline constexpr size_t kHeaderBytes = size_t{64} << 10;
inline constexpr std::chrono::seconds kHandshake{10};
inline constexpr std::chrono::seconds kLookup{30};
inline constexpr std::chrono::seconds kDial{30};
/// For an address that is not the last one to try.
inline constexpr std::chrono::seconds kDialBeforeNext{3};
/// How long a connection that leads nowhere yet waits for the program's first bytes.
inline constexpr std::chrono::seconds kFirstBytes{3};
}  // namespace limits

/// Why a connection was not made. EPERM means the policy, and has been reported.
struct NetworkFailure {
  int error;
  std::string text;
  /// The next proxy refused CONNECT, and may still take a request in plain HTTP.
  bool is_tunnel_refused = false;
};

/// How the client asked. `transparent` is a plain connect(2).
enum class Route { transparent, http_connect, http_plain, socks };

class TlsTrust;

/// One sandbox's network rules and open connections. Tasks share ownership of it.
class Gate : public std::enable_shared_from_this<Gate> {
 public:
  Gate(Loop& loop, NetworkPolicy policy, SandboxEvents events)
      : loop(loop), policy(std::move(policy)), events(std::move(events)) {}

  /// Before it refuses, it lets the embedding program update the lists.
  [[nodiscard]] std::optional<Refusal> check(const Destination& to) const;
  bool would_ask(const Refusal& refusal) const {
    return events.ask && refusal.grant == Grant::host && refusal.grant_target.empty();
  }
  /// Reports and throws.
  [[noreturn]] void deny(const std::string& target, std::string_view operation, const Refusal& refusal) const;
  void report(const std::string& target, std::string_view operation, const Refusal& refusal) const;
  std::optional<ProxyServer> next_proxy(const Destination& to, Route route) const;

  /// Counts as one connection while it lives. Reports and throws NetworkFailure beyond the limit.
  using Slot = std::shared_ptr<void>;
  Slot take_slot();

  /// Replaces the lists. With `close_refused`, open connections that they refuse end too.
  void set_hosts(HostLists hosts, bool close_refused);
  /// Closes the open connections to hosts that lose a secret.
  void set_secret_hosts(const std::vector<Secret>& changed);
  /// `close` is called if new rules refuse `to` while the returned token lives.
  Slot track(const Destination& to, std::function<void()> close);

  /// While the token lives, `policy_with_approvals` allows this destination, which the user has approved
  /// once.
  Slot approve(const Destination& to);
  NetworkPolicy policy_with_approvals() const;

  Loop& loop;
  NetworkPolicy policy;
  SandboxEvents events;
  FakeAddresses fake_addresses;
  /// Made for the first connection to an https:// proxy.
  std::shared_ptr<const TlsTrust> proxy_trust;
  /// Leads to the inspector, if the policy needs one.
  Fd inspector;
  /// Each inspected connection holds a copy.
  std::shared_ptr<void> inspected = std::make_shared<char>();
  /// Takes an address that the command wants opened in a browser, and says whether the user is shown it.
  /// Null if the sandbox has no stub for a browser.
  std::function<bool(const std::string& url)> browse;
  /// Each stream from the sandbox holds a copy until it has been read to its end.
  std::shared_ptr<void> unread_streams = std::make_shared<char>();

 private:
  size_t connections_ = 0;
  std::list<HostPattern> approved_;
  std::list<std::pair<Destination, std::function<void()>>> open_;
};
using GatePtr = std::shared_ptr<Gate>;

/// Checks a destination as written, before any look-up. Throws NetworkFailure.
[[nodiscard]] std::optional<Refusal> check_destination(const NetworkPolicy& policy, const Destination& to);
std::string_view operation_of(Route route);
/// The addresses of this machine's interfaces. Throws NetworkFailure.
std::vector<Address> own_addresses();

}  // namespace cordon
