#include "sandbox/linux/outside/plain_connect.hpp"

#include "sandbox/net/connection.hpp"
#include "sandbox/net/sockets.hpp"

namespace cordon {
namespace {

/// Waits for the program's first bytes, because Node's first fetch misses an earlier reset, and then hangs.
Task<> reset_on_first_use(Loop& loop, StreamPtr inside) {
  try {
    const Deadline deadline(loop, inside, limits::kFirstBytes);
    co_await inside->read_more();
  } catch (const std::system_error&) {
    // The peer speaks first in this protocol, or the program has closed the socket.
  }
  inside->abort();
}

class PlainConnect : public ConnectionRequest {
 public:
  PlainConnect(GatePtr gate, control::ConnectTcp question, Gate::Slot slot)
      : ConnectionRequest({Host(*Address::parse(question.address)), question.port}, Route::transparent),
        gate_(std::move(gate)),
        question_(std::move(question)),
        slot_(std::move(slot)) {}

  /// A non-blocking connect must not wait. It gets its tunnel at once, and a reset if that leads nowhere.
  Task<> before_waiting() override {
    if (!question_.is_blocking) co_await connect_client();
  }

  Task<StreamPtr> accept() override {
    co_await connect_client();
    co_return inside_;
  }

  Task<> reject(GatePtr gate, NetworkFailure failure) override {
    if (!inside_) {
      gate->events.debug(to.text() + ": " + failure.text);
      control::reply_to(question_, {.error = failure.error});
      co_return;
    }
    // A reset tells the program nothing, so the user is told. A refusal has been reported already.
    if (failure.error != EPERM) gate->events.notice("cannot reach " + to.text() + ": " + failure.text);
    co_await reset_on_first_use(gate->loop, inside_);
  }

 private:
  Task<> connect_client() {
    if (inside_) co_return;
    control::ConnectTcp question = std::move(question_);
    inside_ = co_await accept_connect(gate_, std::move(question));
  }

  GatePtr gate_;
  control::ConnectTcp question_;
  Gate::Slot slot_;
  StreamPtr inside_;
};

}  // namespace

void serve_plain_connect(const GatePtr& gate, control::ConnectTcp question) {
  Gate::Slot slot;
  try {
    slot = gate->take_slot();
  } catch (const NetworkFailure& failure) {
    return control::reply_to(question, {.error = failure.error});
  }
  spawn(gate->loop,
        serve_connection(gate, std::make_shared<PlainConnect>(gate, std::move(question), std::move(slot))));
}

Task<StreamPtr> accept_connect(GatePtr gate, control::ConnectTcp question) {
  // The command may write and exit before the socket has arrived.
  const std::shared_ptr<void> unread = gate->unread_streams;
  control::reply_to(question, {});
  co_await until_readable(gate->loop, question.reply_channel.get());
  control::Packet packet = control::receive_packet(question.reply_channel.get(), control::Wait::no);
  auto socket =
      packet.status == control::Packet::Status::received ? packet.decode<control::Accepted>() : std::nullopt;
  if (!socket) throw std::system_error(asio::error::connection_aborted);
  co_return adopt_client(*gate, std::move(*socket));
}

StreamPtr adopt_client(const Gate& gate, Fd client) {
  const bool is_v6 = SocketAddress::local_of(client).family() == AF_INET6;
  StreamPtr stream = adopt_socket(gate.loop, std::move(client), is_v6);
  stream->reading_token = gate.unread_streams;
  return stream;
}

}  // namespace cordon
