#include "sandbox/inspector/job.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>

#include "sandbox/inspector/link.hpp"

namespace cordon::inspector {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kNoticeableWait{200};
constexpr std::chrono::seconds kOriginHandshakeLimit{30};
/// Closing with unread input would reset the connection, and the last reply could be lost.
constexpr std::chrono::seconds kLingerLimit{2};

/// The gateway has withdrawn the connection, or the client has given up.
struct Abandoned {};

/// The answers of a host that no secret goes to keep their bytes.
const Scrubber& scrubber_for(const Shared& shared, const Terms& terms) {
  static const Scrubber idle({});
  const auto is_elsewhere = [](SecretUse use) { return use == SecretUse::other_host; };
  return std::ranges::all_of(terms.uses, is_elsewhere) ? idle : shared.scrubber;
}

class Connection {
 public:
  Connection(const Shared& shared, Job job, const Destination& to)
      : shared_(shared),
        channel_(std::move(job.channel)),
        context_{.setup = shared.setup,
                 .scrubber = scrubber_for(shared, job.terms),
                 .terms = std::move(job.terms),
                 .to = to,
                 .judge = [this](const Judge& question) { return judge(question); },
                 .report = [this](const Report& violation) { report(violation); },
                 .require_origin = [this] { require_origin(); }},
        conversation_(context_),
        client_(std::move(job.client), context_.terms.is_tls ? shared.authority.accept_as(to.host) : nullptr,
                conversation_.client) {}

  void run() {
    try {
      if (!accept_client()) return;
      // Now, because in some protocols the origin speaks first.
      if (context_.terms.is_tls) connect_origin();
      relay();
      if (!conversation_.has_failed()) return linger();
    } catch (const Abandoned&) {
    } catch (const TlsError&) {
    }
    client_.reset_on_close();
    if (origin_) origin_->reset_on_close();
  }

 private:
  template <typename Asked>
  typename Asked::Answer ask(const Asked& question) {
    auto answer = control::send<Question>(channel_.get(), question)
                      ? control::receive<typename Asked::Answer>(channel_.get())
                      : std::nullopt;
    if (!answer) throw Abandoned();
    return std::move(*answer);
  }

  void report(Report violation) {
    constexpr size_t kMaxTarget = 1024;
    violation.target.resize(std::min(violation.target.size(), kMaxTarget));
    ask(violation);
  }

  std::optional<std::string> judge(const Judge& question) {
    control::Encoder size;
    size.put(Question(question));
    if (size.bytes.size() > control::kMaxPacket) {
      const std::string rule = "a request's header may have 32 KiB at most where rules apply";
      report({"http request", context_.to.text(), rule});
      return rule;
    }
    const Clock::time_point start = Clock::now();
    Judge::Answer refusal = ask(question);
    // The user may have been asked. A client that has timed out meanwhile may repeat the request, and it must
    // not be carried out twice.
    if (Clock::now() - start > kNoticeableWait && client_.has_peer_left()) throw Abandoned();
    const bool is_idle = !conversation_.is_busy() && conversation_.origin.received.empty();
    if (origin_ && is_idle && origin_->has_peer_left()) drop_origin();
    return refusal;
  }

  /// Waits for either link, and reads from it. False at the deadline.
  bool wait(Link* one, Link* other, Clock::time_point deadline = Clock::time_point::max()) {
    const auto interest = [](const Link* link) {
      return link == nullptr ? pollfd{-1, 0, 0} : link->interest();
    };
    std::array<pollfd, 3> sockets{interest(one), interest(other), pollfd{channel_.get(), POLLIN, 0}};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (left <= 0) return false;
    poll(sockets.data(), sockets.size(), left > INT_MAX ? -1 : static_cast<int>(left));
    if (sockets[2].revents != 0) throw Abandoned();
    if (one != nullptr && (sockets[0].revents & ~POLLOUT) != 0) one->receive();
    if (other != nullptr && (sockets[1].revents & ~POLLOUT) != 0) other->receive();
    return true;
  }

  /// False if the peer closes the connection first. Throws a TlsError.
  bool shake_hands(Link& link, const Side& side, Clock::duration limit) {
    const Clock::time_point deadline = Clock::now() + limit;
    link.receive();
    for (link.send(false); !link.is_established() && !side.has_ended; link.send(false)) {
      if (!wait(&link, nullptr, deadline)) throw TlsError("the handshake took too long");
    }
    return link.is_established();
  }

  bool accept_client() {
    try {
      return shake_hands(client_, conversation_.client,
                         std::chrono::milliseconds(shared_.setup.handshake_milliseconds));
    } catch (const TlsError& error) {
      report(
          {"tls handshake", context_.to.text(),
           "requests to this host are read, for a secret or a rule, and the program did not accept that (" +
               error.reason +
               "). network.tlsTerminate.excludeDomains exempts a host, and \"enabled\": false a secret"});
      client_.send(true);
      return false;
    }
  }

  /// A failure is kept for the first request, whose reply tells of it.
  void connect_origin() {
    Dial::Answer answer = ask(Dial{});
    if (const auto* reason = std::get_if<std::string>(&answer)) return void(origin_failure_ = *reason);
    try {
      Link& origin = origin_.emplace(
          std::get<Connected>(std::move(answer)),
          context_.terms.is_tls ? shared_.trust.connect_to(context_.to.host) : nullptr, conversation_.origin);
      if (shake_hands(origin, conversation_.origin, kOriginHandshakeLimit)) return;
      origin_failure_ = "The host closed the connection during the TLS handshake";
    } catch (const TlsError& error) {
      origin_failure_ = "no TLS connection to the host: " + error.reason;
      report({"tls handshake", context_.to.text(),
              origin_failure_ + ". network.tlsTerminate.extraCaCertPaths adds an authority"});
    }
    drop_origin();
  }

  void drop_origin() {
    origin_.reset();
    conversation_.origin.has_ended = conversation_.origin.is_reset = false;
  }

  void require_origin() {
    if (!origin_ && origin_failure_.empty()) connect_origin();
    if (!origin_) throw http::Failure{502, origin_failure_};
  }

  void relay() {
    for (bool has_told_of_end = false;;) {
      // Sending makes room, which lets the conversation go on without new input.
      for (bool may_go_on = true; may_go_on;) {
        conversation_.advance();
        const size_t waiting = conversation_.client.to_send.size() + conversation_.origin.to_send.size();
        if (origin_) origin_->send(conversation_.has_finished_requests());
        client_.send(conversation_.has_finished_responses() && !conversation_.has_failed());
        may_go_on = conversation_.client.to_send.size() + conversation_.origin.to_send.size() < waiting;
      }
      const bool has_sent_requests =
          conversation_.has_finished_requests() && !(origin_ && origin_->has_unsent());
      const bool has_sent_responses = conversation_.has_finished_responses() && !client_.has_unsent();
      if (client_.is_broken()) throw Abandoned();
      if (has_sent_responses && (has_sent_requests || !conversation_.is_raw() || conversation_.has_failed()))
        return;
      if (has_sent_requests && !std::exchange(has_told_of_end, true)) ask(ClientEnded{});
      wait(&client_, origin_ ? &*origin_ : nullptr);
    }
  }

  void linger() {
    origin_.reset();
    const Clock::time_point deadline = Clock::now() + kLingerLimit;
    do {
      conversation_.client.received.clear();
    } while (!conversation_.client.has_ended && wait(&client_, nullptr, deadline));
  }

  const Shared& shared_;
  Fd channel_;
  Context context_;
  Conversation conversation_;
  Link client_;
  std::optional<Link> origin_;
  std::string origin_failure_;
};

}  // namespace

void serve_job(const Shared& shared, Job job) {
  const auto to = Destination::parse(job.terms.destination);
  if (to && job.terms.uses.size() == shared.setup.secrets.size())
    Connection(shared, std::move(job), *to).run();
}

}  // namespace cordon::inspector
