#include "sandbox/net/connection.hpp"

#include "sandbox/net/dial.hpp"
#include "sandbox/net/http_forward.hpp"
#include "sandbox/net/inspection.hpp"
#include "sandbox/net/tunnel.hpp"

namespace cordon {
namespace {

Task<Gate::Slot> admit_by_host_lists(GatePtr gate, std::shared_ptr<ConnectionRequest> request) {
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
    const bool is_approved = co_await await_answer(gate->loop, std::bind_front(gate->events.ask, shown));
    if (is_approved) co_return gate->approve(shown);
  }
  gate->deny(shown.text(), operation_of(request->route), *refusal);
}

/// The result must live as long as the connection. Reports a refusal and throws NetworkFailure.
Task<Gate::Slot> admit(GatePtr gate, std::shared_ptr<ConnectionRequest> request) {
  Gate::Slot approval = co_await admit_by_host_lists(gate, request);
  const Inspection& inspection = gate->policy.inspection;
  const HttpRequest connection{request->to, std::string(kUnreadMethod), ""};
  std::vector<RequestVerdict> verdicts{judge_host(inspection, request->to)};
  if (!is_inspected(inspection, request->to)) verdicts.push_back(judge_request(inspection, connection));
  for (const RequestVerdict& verdict : verdicts) {
    if (verdict.action == RequestVerdict::Action::ask) co_await request->before_waiting();
    const std::optional<std::string> refusal = co_await settle(gate, connection, verdict);
    if (refusal) throw NetworkFailure{EPERM, *refusal};
  }
  co_return approval;
}

}  // namespace

Task<> ConnectionRequest::carry(GatePtr gate, StreamPtr client, StreamPtr outside) {
  return checked_tunnel(std::move(gate), std::move(client), std::move(outside), to);
}

Task<> serve_connection(GatePtr gate, std::shared_ptr<ConnectionRequest> request) {
  Destination& to = request->to;
  const FakeAddresses::Target target = gate->fake_addresses.target_of(to.host, gate->policy.hosts);
  to.host = target.host;
  Gate::Slot approval;
  StreamPtr outside;
  NetworkFailure failure{};
  bool is_read = false;
  bool dials_later = false;
  try {
    approval = co_await admit(gate, request);
    // Loopback answers at once, and programs poll it to see whether a service is up.
    const bool is_loopback = to.host.address() && to.host.address()->is_loopback();
    if (!is_loopback) co_await request->before_waiting();
    is_read = is_inspected(gate->policy.inspection, to);
    dials_later = is_read && request->route == Route::http_plain;
    if (!dials_later) outside = co_await dial(gate, to, request->route, target.resolved);
  } catch (const NetworkFailure& cause) {
    failure = cause;
  }
  constexpr std::uint16_t kHttpsPort = 443;
  const bool may_be_plain_http = failure.is_tunnel_refused && to.port != kHttpsPort;
  if (!outside && !may_be_plain_http && !dials_later) co_return co_await request->reject(gate, failure);
  const StreamPtr client = co_await request->accept();
  if (is_read) {
    client->unread.insert(0, request->bytes_read);
    const Dialled dialled{to, request->route, target.resolved, std::move(outside)};
    co_return co_await inspect_connection(gate, client, dialled);
  }
  if (outside) co_return co_await request->carry(gate, client, std::move(outside));
  co_await forward_without_tunnel(gate, client, to, failure);
}

}  // namespace cordon
