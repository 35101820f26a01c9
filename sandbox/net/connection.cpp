#include "sandbox/net/connection.hpp"

#include "sandbox/net/dial.hpp"

namespace cordon {
namespace {

Task<bool> ask_user(GatePtr gate, Destination to) {
  const auto answer = std::make_shared<std::optional<bool>>();
  const auto answered = std::make_shared<Event>(gate->loop);
  gate->events.ask(to, [answer, answered](bool allow) {
    *answer = allow;
    answered->set();
  });
  co_await answered->wait();
  co_return *answer == true;
}

/// The result must live as long as the connection. Reports a refusal and throws NetworkFailure.
Task<Gate::Slot> admit(GatePtr gate, std::shared_ptr<ConnectionRequest> request) {
  std::optional<Refusal> refusal = gate->check(request->to);
  if (refusal && gate->would_ask(*refusal)) {
    co_await request->before_waiting();
    refusal = gate->check(request->to);  // The user may have answered about this host meanwhile.
  }
  if (!refusal) co_return nullptr;
  // Questions and reports use one name for localhost, 127.0.0.1 and ::1.
  Destination shown = request->to;
  if (shown.host.is_localhost()) shown.host = *Host::parse("localhost");
  if (gate->would_ask(*refusal)) {
    const bool is_approved = co_await ask_user(gate, shown);
    if (is_approved) co_return gate->approve(shown);
  }
  gate->deny(shown.text(), operation_of(request->route), *refusal);
}

}  // namespace

Task<> serve_connection(GatePtr gate, std::shared_ptr<ConnectionRequest> request) {
  Destination& to = request->to;
  to.host = gate->fake_addresses.real_host(to.host);
  Gate::Slot approval;
  StreamPtr outside;
  NetworkFailure failure{};
  try {
    approval = co_await admit(gate, request);
    // Loopback answers at once, and programs poll it to see whether a service is up.
    const bool is_loopback = to.host.address() && to.host.address()->is_loopback();
    if (!is_loopback) co_await request->before_waiting();
    outside = co_await dial(gate, to, request->route);
  } catch (const NetworkFailure& cause) {
    failure = cause;
  }
  if (outside) {
    co_await request->accept(gate, std::move(outside));
  } else {
    co_await request->reject(gate, failure);
  }
}

}  // namespace cordon
