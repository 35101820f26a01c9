#pragma once

#include <map>

#include "sandbox/linux/control/messages.hpp"
#include "sandbox/net/gate.hpp"
#include "sandbox/net/listener.hpp"
#include "sandbox/net/sign_in.hpp"

namespace cordon {

/// Serves the sandbox's connections, its DNS and its proxy, and the ports that are published on the host.
class Network {
 public:
  /// Takes the sockets out of `ready`. `channel` leads to init, and must outlive this object. See
  /// `Gate::inspector`.
  Network(Loop& loop, const NetworkPolicy& policy, const SandboxEvents& events, control::Ready& ready,
          const Fd& channel, Fd inspector);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

  void on_connect(control::ConnectTcp question);
  /// Whether some connection from the sandbox has not been read to its end.
  bool is_sending() const;
  void set_hosts(HostLists hosts, bool close_refused);
  void set_secret_hosts(const std::vector<Secret>& secrets) { gate_->set_secret_hosts(secrets); }
  void set_published_ports(const std::vector<std::uint16_t>& ports);
  bool publishes(std::uint16_t port) const { return published_.contains(port); }

 private:
  void serve_sockets(control::NamespaceHandles& sockets);
  void listen(Fd socket, std::function<void(Fd)> on_client);
  /// The port is published while the result lives. Null, after a notice that starts with `subject`, if it
  /// cannot be.
  std::shared_ptr<void> publish(std::uint16_t port, const std::string& subject);
  void read_dns_datagram();

  GatePtr gate_;
  /// Tasks may outlive this object, so they hold it weakly.
  std::shared_ptr<int> channel_;
  std::vector<std::unique_ptr<Listener>> listeners_;
  std::map<std::uint16_t, std::shared_ptr<void>> published_;
  std::optional<SignIns> sign_ins_;
  std::shared_ptr<Fd> dns_socket_;
  std::optional<Watch> dns_watch_;
};

}  // namespace cordon
