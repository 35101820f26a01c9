#include "sandbox/linux/outside/tickets.hpp"

#include "sandbox/net/connection.hpp"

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

}  // namespace

class Tickets::Request : public ConnectionRequest {
 public:
  Request(std::shared_ptr<Tickets> tickets, control::ConnectTcp question, Gate::Slot slot)
      : ConnectionRequest({Host(*Address::parse(question.address)), question.port}, Route::transparent),
        tickets_(std::move(tickets)),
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
    inside_ = co_await tickets_->issue(question_);
    question_.reply_channel.reset();
  }

  std::shared_ptr<Tickets> tickets_;
  control::ConnectTcp question_;
  Gate::Slot slot_;
  StreamPtr inside_;
};

void Tickets::on_connect(control::ConnectTcp question) {
  Gate::Slot slot;
  try {
    slot = gate_->take_slot();
  } catch (const NetworkFailure& failure) {
    return control::reply_to(question, {.error = failure.error});
  }
  const auto request = std::make_shared<Request>(shared_from_this(), std::move(question), std::move(slot));
  spawn(gate_->loop, serve_connection(gate_, request));
}

Task<StreamPtr> Tickets::issue(const control::ConnectTcp& question) {
  const std::uint32_t number = last_ = last_ % layout::kTickets + 1;
  const auto ticket = std::make_shared<OpenTicket>(gate_->loop);
  open_[number] = ticket;
  control::reply_to(question, {.number = number});
  co_await ticket->redeemed.wait();
  open_.erase(number);
  if (!ticket->client) throw std::system_error(asio::error::timed_out);
  co_return ticket->client;
}

void Tickets::redeem(const Address& address, StreamPtr client) {
  const auto found = open_.find(address.v4() - layout::kFirstTicketAddress);
  if (found == open_.end() || found->second->client) return;
  found->second->client = std::move(client);
  found->second->redeemed.set();
}

}  // namespace cordon
