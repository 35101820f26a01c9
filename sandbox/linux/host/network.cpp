#include "sandbox/linux/host/network.hpp"

#include <array>
#include <map>

#include "base/error.hpp"
#include "sandbox/net/outbound.hpp"

namespace cordon {
namespace {

/// An allowed connection that the broker is about to make.
struct Passage {
  Passage(Destination to, Gate::Slot slot) : to(std::move(to)), slot(std::move(slot)) {}

  Destination to;
  Gate::Slot slot;
  bool admitted = false;
  Gate::Slot approval;
  /// Set when the destination was dialled first.
  StreamPtr outside;
};

/// A reset is all that the program learns. It waits for the program's first bytes, since Node's first fetch
/// misses one that comes before them, and then hangs for good.
Task<> reset_once_in_use(Loop& loop, StreamPtr inside) {
  try {
    const Deadline deadline(loop, inside, limits::kFirstBytes);
    co_await inside->read_more();
  } catch (const std::system_error&) {
    // The peer is to speak first in this protocol, or the program has left.
  }
  inside->abort();
}

Task<> serve_passage(GatePtr gate, std::shared_ptr<Passage> passage, StreamPtr inside) {
  try {
    if (!passage->admitted) passage->approval = co_await admit(gate, passage->to, Route::transparent);
    if (!passage->outside) passage->outside = co_await dial(gate, passage->to, Route::transparent);
  } catch (const NetworkFailure& failure) {
    if (failure.error != EPERM)
      gate->events.notice("cannot reach " + passage->to.text() + ": " + failure.text);
  }
  if (!passage->outside) co_return co_await reset_once_in_use(gate->loop, inside);
  co_await tunnel(gate->loop, inside, passage->outside, gate, passage->to.port);
}

Task<StreamPtr> connect_inside(Loop& loop, std::shared_ptr<Fd> control, Endpoint endpoint) {
  const Fd channel =
      ask(control->get(), {Message::Type::make_socket, endpoint.address.is_v4() ? AF_INET : AF_INET6});
  co_await until_readable(loop, channel.get());
  std::optional<Message> reply = receive_message(channel.get(), false);
  if (!reply || reply->fds.empty()) throw NetworkFailure{ECONNREFUSED, "the sandbox gave no socket"};
  co_return co_await connect_socket(loop, std::move(reply->fds[0]), endpoint, limits::kHandshake);
}

Task<> serve_published(GatePtr gate, std::weak_ptr<Fd> control, StreamPtr visitor, std::uint16_t port) {
  const Gate::Slot slot = gate->take_slot();
  const std::array<Address, 2> loopbacks{Address::from_v4(layout::kLocalhost), *Address::parse("::1")};
  StreamPtr inside;
  for (size_t i = 0; i < loopbacks.size() && !inside && !control.expired(); ++i) {
    try {
      const Endpoint endpoint{loopbacks[i], port};
      inside = co_await connect_inside(gate->loop, control.lock(), endpoint);
    } catch (const NetworkFailure& failure) {
      gate->events.debug("published port " + std::to_string(port) + ": " + failure.text);
    }
  }
  if (inside) inside->reading_token = std::move(visitor->reading_token);
  if (inside) co_return co_await tunnel(gate->loop, inside, visitor, nullptr, port);
  visitor->abort();
}

SocketAddress local_address(const Fd& socket) {
  SocketAddress address;
  address.length = sizeof address.storage;
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address.storage), &address.length);
  return address;
}

StreamPtr adopt_client(const Gate& gate, Fd client) {
  const bool is_v6 = local_address(client).family() == AF_INET6;
  StreamPtr stream = adopt_socket(gate.loop, std::move(client), is_v6);
  stream->reading_token = gate.sending;
  return stream;
}

}  // namespace

/// Each ticket opens one tunnel, to a destination that has been admitted.
class Network::Tickets {
 public:
  explicit Tickets(GatePtr gate) : gate_(std::move(gate)) {}

  static Task<> grant(std::shared_ptr<Tickets> self, std::shared_ptr<Message> question, Destination to) {
    try {
      const auto passage = std::make_shared<Passage>(to, self->gate_->take_slot());
      // A caller that does not want to wait gets its tunnel at once, and a reset if it then leads nowhere.
      const bool caller_waits = !question->texts.at(1).empty();
      const std::optional<Refusal> refusal = self->gate_->judge(to);
      passage->admitted = caller_waits || !refusal || !self->gate_->would_ask(*refusal);
      if (passage->admitted) passage->approval = co_await admit(self->gate_, to, Route::transparent);
      // This machine answers at once, and programs poll it to see whether a service is up.
      const bool is_local = to.host.address() && to.host.address()->is_loopback();
      if (caller_waits || (passage->admitted && is_local))
        passage->outside = co_await dial(self->gate_, to, Route::transparent);
      answer(*question, self->issue(passage));
    } catch (const NetworkFailure& failure) {
      self->gate_->events.debug(to.text() + ": " + failure.text);
      answer(*question, -failure.error);
    }
  }

  bool any_open() const { return !open_.empty(); }

  void redeem(Fd client) {
    const auto dialled = local_address(client).endpoint();
    const auto found =
        dialled ? open_.find(dialled->address.v4() - layout::kFirstTicketAddress) : open_.end();
    if (found == open_.end()) return;
    spawn(gate_->loop, serve_passage(gate_, found->second.passage, adopt_client(*gate_, std::move(client))));
    open_.erase(found);
  }

 private:
  struct Ticket {
    explicit Ticket(Loop& loop) : expiry(loop) {}
    std::shared_ptr<Passage> passage;
    Timer expiry;
  };

  std::uint32_t issue(const std::shared_ptr<Passage>& passage) {
    last_ = last_ % layout::kTickets + 1;
    Ticket& ticket = open_.try_emplace(last_, gate_->loop).first->second;
    ticket.passage = passage;
    ticket.expiry.start(limits::kHandshake, [this, number = last_] { open_.erase(number); });
    return last_;
  }

  GatePtr gate_;
  std::map<std::uint32_t, Ticket> open_;
  std::uint32_t last_ = 0;
};

class Network::Listener {
 public:
  Listener(Loop& loop, Fd socket, std::function<void(Fd)> on_client)
      : socket_(std::move(socket)),
        on_client_(std::move(on_client)),
        watch_(loop, socket_.get(), Watch::For::reading, [this] { accept_one(); }),
        pause_(loop) {
    watch_.set_active(true);
  }

 private:
  void accept_one() {
    Fd client(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (client) {
      try {
        on_client_(std::move(client));
      } catch (const std::system_error&) {
        return;  // The loop has no room for this one client.
      }
    } else if (errno == EMFILE || errno == ENFILE) {
      watch_.set_active(false);  // It would stay ready, and spin.
      pause_.start(std::chrono::milliseconds(100), [this] { watch_.set_active(true); });
    }
  }

  Fd socket_;
  std::function<void(Fd)> on_client_;
  Watch watch_;
  Timer pause_;
};

Network::Network(Loop& loop, const NetworkPolicy& policy, const SandboxEvents& events,
                 std::vector<Fd>& started, const std::shared_ptr<Fd>& control)
    : gate_(std::make_shared<Gate>(loop, policy, events)),
      tickets_(std::make_shared<Tickets>(gate_)),
      dns_socket_(std::make_shared<Fd>(std::move(started.at(kDnsDatagrams)))),
      dns_watch_(loop, dns_socket_->get(), Watch::For::reading, [this] { read_dns_datagram(); }) {
  dns_watch_.set_active(true);
  listen(std::move(started.at(kTunnelListener)), [this](Fd client) { tickets_->redeem(std::move(client)); });
  listen(std::move(started.at(kProxyListener)), [this](Fd client) {
    spawn(gate_->loop, serve_proxy_client(gate_, adopt_client(*gate_, std::move(client))));
  });
  listen(std::move(started.at(kDnsListener)), [this](Fd client) {
    spawn(gate_->loop, serve_dns_stream(gate_, adopt_client(*gate_, std::move(client))));
  });
  for (const std::uint16_t port : policy.publish_ports) publish(port, control);
}

Network::~Network() {
  gate_->events = {};  // Tasks that are still running must not call the owner.
  gate_->set_hosts({}, true);
}

void Network::listen(Fd socket, std::function<void(Fd)> on_client) {
  listeners_.push_back(std::make_unique<Listener>(gate_->loop, std::move(socket), std::move(on_client)));
}

void Network::publish(std::uint16_t port, const std::weak_ptr<Fd>& control) {
  for (const Address& loopback : {Address::from_v4(layout::kLocalhost), *Address::parse("::1")}) {
    Fd socket = open_server_socket({loopback, port}, SOCK_STREAM);
    if (socket) {
      listen(std::move(socket), [this, control, port](Fd visitor) {
        spawn(gate_->loop, serve_published(gate_, control, adopt_client(*gate_, std::move(visitor)), port));
      });
    } else if (loopback.is_v4() || errno == EADDRINUSE) {
      const std::string reason = errno_text();
      gate_->events.notice("network.publishPorts: " + Destination{Host(loopback), port}.text() +
                           " is not published: " + reason);
      return;
    }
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

void Network::on_connect(Message question) {
  const auto address = Address::parse(question.texts.at(0));
  if (!address) return;
  const Destination to{gate_->stand_ins.reveal(Host(*address)), static_cast<std::uint16_t>(question.number)};
  spawn(gate_->loop, Tickets::grant(tickets_, std::make_shared<Message>(std::move(question)), to));
}

bool Network::is_sending() const {
  return gate_->sending.use_count() > 1 || tickets_->any_open();
}

void Network::set_hosts(HostLists hosts, bool close_refused) {
  gate_->set_hosts(std::move(hosts), close_refused);
}

}  // namespace cordon
