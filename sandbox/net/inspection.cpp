#include "sandbox/net/inspection.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/error.hpp"
#include "sandbox/inspector/messages.hpp"
#include "sandbox/net/dial.hpp"
#include "sandbox/net/http_forward.hpp"
#include "sandbox/net/tunnel.hpp"
#include "sandbox/wire/client_hello.hpp"

namespace cordon {
namespace {

using Action = RequestVerdict::Action;
using SteadyClock = std::chrono::steady_clock;

/// What a client's first bytes turn out to be.
struct Opening {
  enum class Kind { nothing, tls, http, other };
  Kind kind;
  ClientHello hello = {ClientHello::State::not_tls};
};

/// The stream that has something to read first, or null at the deadline. `other` may be null.
Task<StreamPtr> first_readable(Loop& loop, StreamPtr one, StreamPtr other, SteadyClock::time_point deadline) {
  const auto first = std::make_shared<StreamPtr>();
  const auto ready = std::make_shared<Event>(loop, deadline);
  const std::vector<StreamPtr> streams = other ? std::vector{one, other} : std::vector{one};
  for (const StreamPtr& stream : streams) {
    stream->socket.async_wait(Socket::wait_read, [first, ready, stream](const std::error_code& /*closed*/) {
      if (!*first) *first = stream;
      ready->set();
    });
  }
  co_await ready->wait();
  std::error_code ignored;
  for (const StreamPtr& stream : streams) stream->socket.cancel(ignored);
  co_return *first;
}

/// Leaves what it reads in `unread`.
Task<Opening> read_opening(Loop& loop, StreamPtr client, StreamPtr outside) {
  for (auto deadline = SteadyClock::time_point::max();;) {
    const std::string& bytes = client->unread;
    const ClientHello hello = read_client_hello(bytes);
    const std::optional<bool> is_http = http::starts_with_request(bytes);
    if (hello.state == ClientHello::State::complete) co_return Opening{Opening::Kind::tls, hello};
    if (is_http.value_or(false)) co_return Opening{Opening::Kind::http};
    const bool is_neither = is_http && hello.state != ClientHello::State::incomplete;
    if (is_neither || bytes.size() > limits::kHeaderBytes || (outside && !outside->unread.empty())) break;
    if (client->has_ended || (outside && outside->has_ended))
      co_return Opening{bytes.empty() ? Opening::Kind::nothing : Opening::Kind::other};
    if (!bytes.empty()) deadline = std::min(deadline, SteadyClock::now() + limits::kFirstBytes);
    const StreamPtr readable = co_await first_readable(loop, client, outside, deadline);
    if (!readable) break;
    co_await readable->read_more();
  }
  co_return Opening{Opening::Kind::other};
}

/// One end as a stream, and the other for the inspector.
std::pair<StreamPtr, Fd> make_bridge(Loop& loop) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw NetworkFailure{errno, errno_text()};
  Fd theirs(ends[1]);
  return {adopt_socket(loop, Fd(ends[0])), std::move(theirs)};
}

/// The socket itself where that will do, so that the bytes no longer pass through the gateway.
inspector::Connected hand_over(Loop& loop, const StreamPtr& stream) {
  if (!stream->tls && stream->unread.size() <= control::kMaxPacket * 3 / 4)
    return {Fd(stream->socket.release()), std::move(stream->unread)};
  auto [ours, theirs] = make_bridge(loop);
  spawn(loop, tunnel(loop, ours, stream));
  return {std::move(theirs), {}};
}

Task<std::optional<std::string>> decide_request(GatePtr gate, HttpRequest request) {
  std::optional<std::string> refusal =
      co_await settle(gate, request, judge_request(gate->policy.inspection, request));
  if (refusal || !gate->events.filter_request) co_return refusal;
  const bool passes =
      co_await await_answer(gate->loop, std::bind_front(gate->events.filter_request, request));
  const RequestVerdict verdict{passes ? Action::allow : Action::deny, "the request filter"};
  co_return co_await settle(gate, request, verdict);
}

/// The gateway's side of one job. Its destruction ends the job.
class InspectorJob {
 public:
  InspectorJob(GatePtr gate, Dialled dialled)
      : gate_(std::move(gate)),
        dialled_(std::move(dialled)),
        is_plain_proxied_(!dialled_.outside),
        counted_(gate_->inspected),
        tracked_(gate_->track(dialled_.to, [this] { withdraw(); })) {}

  Task<> run(StreamPtr client, bool is_tls) {
    client_reading_ = std::move(client->reading_token);
    co_await start(client, is_tls);
    for (;;) {
      co_await until_readable(gate_->loop, channel_.get());
      control::Packet packet = control::receive_packet(channel_.get(), control::Wait::no);
      if (packet.status == control::Packet::Status::closed) co_return;
      if (packet.status == control::Packet::Status::received)
        co_await answer(packet.decode<inspector::Question>());
    }
  }

 private:
  Task<> start(StreamPtr client, bool is_tls) {
    const Inspection& inspection = gate_->policy.inspection;
    inspector::Job job;
    std::tie(channel_, job.channel) = control::make_channel();
    job.client = hand_over(gate_->loop, client);
    job.terms = {
        .destination = dialled_.to.text(),
        .is_tls = is_tls,
        .has_requests_judged = gate_->events.filter_request || has_request_rules(inspection, dialled_.to)};
    for (const Secret& secret : inspection.secrets)
      job.terms.uses.push_back(use_of(secret, dialled_.to, is_tls));
    const auto deadline = SteadyClock::now() + limits::kHandshake;
    while (!control::send<inspector::Job>(gate_->inspector.get(), job, control::Wait::no)) {
      if (errno != EAGAIN || SteadyClock::now() > deadline)
        throw NetworkFailure{EHOSTUNREACH,
                             "the inspector, which adds secrets and reads requests, does not answer"};
      co_await pause_for(gate_->loop, std::chrono::milliseconds(2));
    }
  }

  template <typename Asked>
  void reply(const typename Asked::Answer& answer) const {
    control::send<typename Asked::Answer>(channel_.get(), answer, control::Wait::no);
  }

  Task<> answer(inspector::Question question) {
    if (auto* judge = std::get_if<inspector::Judge>(&question)) {
      HttpRequest request{dialled_.to, std::move(judge->method), std::move(judge->target)};
      for (inspector::Field& field : judge->fields)
        request.fields.emplace_back(std::move(field.name), std::move(field.value));
      const std::optional<std::string> refusal = co_await decide_request(gate_, request);
      reply<inspector::Judge>(refusal);
    } else if (const auto* report = std::get_if<inspector::Report>(&question)) {
      gate_->report(report->target, report->operation, {report->rule});
      reply<inspector::Report>(true);
    } else if (std::holds_alternative<inspector::ClientEnded>(question)) {
      client_reading_.reset();
      reply<inspector::ClientEnded>(true);
    } else {
      try {
        co_await give_connection();
      } catch (const NetworkFailure& failure) {
        reply<inspector::Dial>(failure.text);
      }
    }
  }

  Task<> give_connection() {
    inspector::Connected origin;
    if (is_plain_proxied_) {
      auto [ours, theirs] = make_bridge(gate_->loop);
      spawn(gate_->loop,
            forward_without_tunnel(gate_, ours, dialled_.to, {EHOSTUNREACH, "it takes only plain HTTP"},
                                   dialled_.resolved));
      origin.socket = std::move(theirs);
    } else {
      StreamPtr outside = std::exchange(dialled_.outside, nullptr);
      if (!outside) outside = co_await dial(gate_, dialled_.to, dialled_.route, dialled_.resolved);
      origin = hand_over(gate_->loop, outside);
    }
    origin_ = Fd(fcntl(origin.socket.get(), F_DUPFD_CLOEXEC, 0));
    reply<inspector::Dial>(std::move(origin));
  }

  /// Nothing more reaches the host, even before the inspector has noticed.
  void withdraw() const {
    shutdown(channel_.get(), SHUT_RDWR);
    shutdown(origin_.get(), SHUT_RDWR);
  }

  GatePtr gate_;
  Dialled dialled_;
  const bool is_plain_proxied_;
  Fd channel_;
  /// A copy of the inspector's socket.
  Fd origin_;
  std::shared_ptr<void> client_reading_;
  std::shared_ptr<void> counted_;
  Gate::Slot tracked_;
};

/// Changes `to` to the spelling of localhost that the hello uses, since the certificate must have that one.
void require_matching_hello(const Gate& gate, const ClientHello& hello, Destination& to) {
  for (const std::string& name : hello.server_names) {
    const auto named = Host::parse(name);
    if (!named || !named->is_same_as(to.host)) gate.deny(name, "tls handshake", {kMisnamedHello + to.text()});
    to.host = *named;
  }
}

bool offers_http_1(const ClientHello& hello) {
  const auto is_http_1 = [](const std::string& protocol) { return protocol.starts_with("http/1."); };
  return hello.protocols.empty() || std::ranges::any_of(hello.protocols, is_http_1);
}

/// For a connection that cannot be read. It gets no secret, and passes if no rule needs to read it.
Task<> pass_unread(GatePtr gate, StreamPtr client, Dialled dialled, Opening opening) {
  const HttpRequest connection{dialled.to, std::string(kUnreadMethod), ""};
  const std::optional<std::string> refusal = co_await decide_request(gate, connection);
  if (refusal) throw NetworkFailure{EPERM, *refusal};
  if (!dialled.outside)
    throw NetworkFailure{EHOSTUNREACH, "the next proxy takes only plain HTTP for this port"};
  for (const Secret& secret : gate->policy.inspection.secrets) {
    if (std::ranges::count(opening.hello.protocols, "h2") == 0 || !is_listed(secret.hosts, dialled.to))
      continue;
    gate->report(dialled.to.text(), "send secret",
                 {"the program speaks only HTTP/2, so the secret " + secret.name + " cannot be added"});
  }
  co_await checked_tunnel(gate, client, dialled.outside, dialled.to);
}

Task<> read_or_pass(GatePtr gate, StreamPtr client, Dialled dialled) {
  const Opening opening = co_await read_opening(gate->loop, client, dialled.outside);
  if (opening.kind == Opening::Kind::nothing) co_return;
  require_matching_hello(*gate, opening.hello, dialled.to);
  const bool is_tls = opening.kind == Opening::Kind::tls;
  if (opening.kind == Opening::Kind::other || (is_tls && (!offers_http_1(opening.hello) || !dialled.outside)))
    co_return co_await pass_unread(gate, client, dialled, opening);
  const auto most = gate->policy.inspection.max_connections;
  if (most && static_cast<std::uint64_t>(gate->inspected.use_count()) > *most)
    gate->deny(dialled.to.text(), operation_of(dialled.route),
               {"network.tlsTerminate.maxTunnels: " + std::to_string(*most)});
  InspectorJob job(gate, dialled);
  co_await job.run(client, is_tls);
}

}  // namespace

Task<> inspect_connection(GatePtr gate, StreamPtr client, Dialled dialled) {
  try {
    co_await read_or_pass(gate, client, dialled);
  } catch (const NetworkFailure& failure) {
    if (failure.error != EPERM)
      gate->events.notice("cannot reach " + dialled.to.text() + ": " + failure.text);
    client->abort();
  }
}

Task<std::optional<std::string>> settle(GatePtr gate, HttpRequest request, RequestVerdict verdict) {
  bool is_allowed = verdict.action == Action::allow;
  if (verdict.action == Action::ask && gate->events.ask_request)
    is_allowed =
        co_await await_answer(gate->loop, std::bind_front(gate->events.ask_request, request, verdict.rule));
  if (is_allowed) co_return std::nullopt;
  const bool is_unread = request.method == kUnreadMethod;
  gate->report(is_unread ? request.to.text() : request.text(), is_unread ? "connect" : "http request",
               {verdict.reason});
  co_return verdict.reason;
}

}  // namespace cordon
