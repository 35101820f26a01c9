#include "sandbox/linux/outside/network.hpp"

#include <algorithm>
#include <array>
#include <list>

#include "base/error.hpp"
#include "sandbox/linux/outside/plain_connect.hpp"
#include "sandbox/net/dial.hpp"
#include "sandbox/net/name_server.hpp"
#include "sandbox/net/proxy.hpp"
#include "sandbox/net/tunnel.hpp"

namespace cordon {
namespace {

Task<StreamPtr> connect_inside(Loop& loop, int channel, Endpoint endpoint) {
  const Fd answers = control::ask<control::ToInit>(
      channel, control::MakeSocket{.is_ipv6 = !endpoint.address.is_v4(), .port = endpoint.port});
  co_await until_readable(loop, answers.get());
  control::Packet packet = control::receive_packet(answers.get(), control::Wait::no);
  auto socket = packet.status == control::Packet::Status::received
                    ? packet.decode<control::MakeSocket::Answer>()
                    : std::nullopt;
  if (!socket) throw NetworkFailure{ECONNREFUSED, "the sandbox gave no socket"};
  endpoint.address = *Address::parse(socket->address);
  co_return co_await connect_socket(loop, std::move(socket->socket), endpoint, limits::kHandshake);
}

Task<> serve_published(GatePtr gate, std::weak_ptr<int> channel, StreamPtr client, std::uint16_t port) {
  const Gate::Slot slot = gate->take_slot();
  const std::array<Address, 2> loopbacks{Address::from_v4(layout::kLocalhost), *Address::parse("::1")};
  StreamPtr inside;
  for (size_t i = 0; i < loopbacks.size() && !inside && !channel.expired(); ++i) {
    try {
      const Endpoint endpoint{loopbacks[i], port};
      const int to_init = *channel.lock();
      inside = co_await connect_inside(gate->loop, to_init, endpoint);
    } catch (const NetworkFailure& failure) {
      gate->events.debug("published port " + std::to_string(port) + ": " + failure.text);
    }
  }
  if (inside) inside->reading_token = std::move(client->reading_token);
  if (inside) co_return co_await tunnel(gate->loop, inside, client);
  client->abort();
}

Task<> serve_own_port(GatePtr gate, control::ConnectTcp question) {
  const bool is_dns = question.port == layout::kDnsPort;
  const StreamPtr client = co_await accept_connect(gate, std::move(question));
  if (is_dns) co_return co_await serve_dns_stream(gate, client);
  co_await serve_proxy_client(gate, client);
}

}  // namespace

Network::Network(Loop& loop, const NetworkPolicy& policy, const SandboxEvents& events, control::Ready& ready,
                 const Fd& channel, Fd inspector)
    : gate_(std::make_shared<Gate>(loop, policy, events)), channel_(std::make_shared<int>(channel.get())) {
  gate_->inspector = std::move(inspector);
  if (ready.namespaces) serve_sockets(*ready.namespaces);
  set_published_ports(policy.publish_ports);
  if (events.sign_in) {
    sign_ins_.emplace(gate_,
                      [this](std::uint16_t port) { return publish(port, "the sign-in cannot finish"); });
    gate_->browse = [this](const std::string& url) { return sign_ins_->begin(url); };
  }
}

Network::~Network() {
  gate_->events = {};  // Tasks that are still running must not call the embedding program.
  gate_->browse = nullptr;
  gate_->set_hosts({}, true);
}

void Network::serve_sockets(control::NamespaceHandles& sockets) {
  dns_socket_ = std::make_shared<Fd>(std::move(sockets.dns_datagrams));
  dns_watch_.emplace(gate_->loop, dns_socket_->get(), Watch::For::reading, [this] { read_dns_datagram(); })
      .set_active(true);
  listen(std::move(sockets.proxy_listener), [this](Fd client) {
    spawn(gate_->loop, serve_proxy_client(gate_, adopt_client(*gate_, std::move(client))));
  });
  listen(std::move(sockets.dns_listener), [this](Fd client) {
    spawn(gate_->loop, serve_dns_stream(gate_, adopt_client(*gate_, std::move(client))));
  });
}

void Network::listen(Fd socket, std::function<void(Fd)> on_client) {
  listeners_.push_back(std::make_unique<Listener>(gate_->loop, std::move(socket), std::move(on_client)));
}

std::shared_ptr<void> Network::publish(std::uint16_t port, const std::string& subject) {
  const auto listeners = std::make_shared<std::list<Listener>>();
  for (const Address& loopback : {Address::from_v4(layout::kLocalhost), *Address::parse("::1")}) {
    Fd socket = open_server_socket({loopback, port}, SOCK_STREAM);
    if (socket) {
      listeners->emplace_back(gate_->loop, std::move(socket), [this, port](Fd client) {
        spawn(gate_->loop, serve_published(gate_, channel_, adopt_client(*gate_, std::move(client)), port));
      });
    } else if (loopback.is_v4() || errno == EADDRINUSE) {
      const std::string reason = errno_text();
      gate_->events.notice(subject + ": " + Destination{Host(loopback), port}.text() +
                           " is not published: " + reason);
      break;
    }
  }
  return listeners->empty() ? nullptr : listeners;
}

void Network::set_published_ports(const std::vector<std::uint16_t>& ports) {
  std::erase_if(published_, [&](const auto& entry) { return std::ranges::count(ports, entry.first) == 0; });
  for (const std::uint16_t port : ports) {
    if (!publishes(port)) published_.emplace(port, publish(port, "network.publishPorts"));
  }
}

void Network::read_dns_datagram() {
  std::array<char, 1500> packet;
  SocketAddress sender;
  sender.length = sizeof sender.storage;
  const ssize_t size = recvfrom(dns_socket_->get(), packet.data(), packet.size(), 0,
                                reinterpret_cast<sockaddr*>(&sender.storage), &sender.length);
  if (size > 0)
    spawn(gate_->loop,
          serve_dns_datagram(gate_, dns_socket_, {packet.data(), static_cast<size_t>(size)}, sender));
}

void Network::on_connect(control::ConnectTcp question) {
  // In a network of the sandbox's own, these have listeners, and no question comes.
  const bool is_own_port = question.address == "127.0.0.1" &&
                           (question.port == layout::kDnsPort || question.port == layout::kProxyPort);
  is_own_port ? spawn(gate_->loop, serve_own_port(gate_, std::move(question)))
              : serve_plain_connect(gate_, std::move(question));
}

bool Network::is_sending() const {
  return gate_->unread_streams.use_count() > 1;
}

void Network::set_hosts(HostLists hosts, bool close_refused) {
  gate_->set_hosts(std::move(hosts), close_refused);
}

}  // namespace cordon
