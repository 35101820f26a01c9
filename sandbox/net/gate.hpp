#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>

#include "base/watch.hpp"
#include "cordon/events.hpp"
#include "sandbox/net/stand_ins.hpp"
#include "sandbox/policy/network_rules.hpp"

namespace cordon {

namespace limits {
inline constexpr size_t kConnections = 2048;
inline constexpr size_t kHeaderBytes = size_t{64} << 10;
inline constexpr std::chrono::seconds kHandshake{10};
inline constexpr std::chrono::seconds kLookup{30};
inline constexpr std::chrono::seconds kDial{30};
/// For an address that has others behind it.
inline constexpr std::chrono::seconds kDialBeforeNext{3};
/// For a program to use a connection that has failed behind its back.
inline constexpr std::chrono::seconds kFirstBytes{3};
}  // namespace limits

/// Why a connection was not made. EPERM means the policy, and has been reported.
struct NetworkFailure {
  int error;
  std::string text;
};

enum class Route { transparent, http_connect, http_plain, socks };

/// The state that all ways out of one sandbox share, and their one decision. Tasks keep it alive.
class Gate : public std::enable_shared_from_this<Gate> {
 public:
  Gate(Loop& loop, NetworkPolicy policy, SandboxEvents events)
      : loop(loop), policy(std::move(policy)), events(std::move(events)) {}

  std::optional<Refusal> judge(const Destination& to) const;
  bool would_ask(const Refusal& refusal) const { return events.ask && refusal.grant == Grant::host; }
  /// Reports and throws.
  [[noreturn]] void refuse(const std::string& target, std::string_view operation,
                           const Refusal& refusal) const;
  void report(const std::string& target, std::string_view operation, const Refusal& refusal) const;
  std::optional<ProxyServer> next_proxy(const Destination& to, Route route) const;

  /// Counts as one connection while it lives. Reports and throws NetworkFailure beyond the limit.
  using Slot = std::shared_ptr<void>;
  Slot take_slot();

  /// Replaces the lists. With `close_refused`, open connections that they refuse end too.
  void set_hosts(HostLists hosts, bool close_refused);
  /// `close` is called if new lists refuse `to` while the returned token lives.
  Slot track(const Destination& to, std::function<void()> close);

  /// Lets a connection that the user has allowed once pass the later checks, while the token lives.
  Slot approve(const Destination& to);
  NetworkPolicy policy_after_admission() const;

  Loop& loop;
  NetworkPolicy policy;
  SandboxEvents events;
  StandIns stand_ins;
  /// Each stream from the sandbox holds a copy until it has been read to its end.
  std::shared_ptr<void> sending = std::make_shared<char>();

 private:
  size_t connections_ = 0;
  std::list<HostPattern> approved_;
  std::list<std::pair<Destination, std::function<void()>>> open_;
};
using GatePtr = std::shared_ptr<Gate>;

/// Judges a destination as written, before any look-up. Throws NetworkFailure.
std::optional<Refusal> refuse_destination(const NetworkPolicy& policy, const Destination& to);
std::string_view operation_of(Route route);
/// The addresses of this machine's interfaces. Throws NetworkFailure.
std::vector<Address> own_addresses();

}  // namespace cordon
