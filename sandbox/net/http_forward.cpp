#include "sandbox/net/http_forward.hpp"

#include <sstream>

#include "sandbox/net/dial.hpp"
#include "sandbox/net/tunnel.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxChunkLine = 4096;
constexpr const char* kBlankLine = "\r\n\r\n";

Task<> copy_exactly(StreamPtr from, StreamPtr to, std::uint64_t count) {
  while (count > 0) {
    const size_t ready = std::min<std::uint64_t>(count, std::max<size_t>(from->unread.size(), 1));
    std::string bytes = co_await from->take(ready);
    co_await to->write(std::move(bytes));
    count -= ready;
  }
}

/// One request on its way to the origin. The task that sends its body shares it with the one that waits for
/// the response.
struct Exchange {
  StreamPtr client;
  StreamPtr origin;
  http::Request request;
  std::optional<http::Failure> bad_body = {};
};
using ExchangePtr = std::shared_ptr<Exchange>;

Task<std::string> read_trailer_lines(StreamPtr from) {
  for (std::string lines;;) {
    const std::string line = co_await from->take_through("\r\n", limits::kHeaderBytes - lines.size());
    if (line.empty()) throw http::Failure{431, "The request's trailers are too large"};
    if (line == "\r\n") co_return lines;
    lines += line;
  }
}

/// Writes the framing anew, without extensions, so that nobody can read it differently.
Task<> copy_chunks(ExchangePtr exchange) {
  const StreamPtr from = exchange->client;
  const StreamPtr to = exchange->origin;
  const std::string line_end = "\r\n";
  for (;;) {
    std::string line = co_await from->take_through(line_end, kMaxChunkLine);
    const std::uint64_t size = http::parse_chunk_size(line.substr(0, line.find(line_end)));
    if (size == 0) break;
    co_await to->write((std::ostringstream() << std::hex << size << line_end).str());
    co_await copy_exactly(from, to, size);
    line = co_await from->take(line_end.size());
    if (line != line_end) throw http::Failure{400, "A chunk is longer than its size"};
    co_await to->write(line_end);
  }
  const std::string trailers = co_await read_trailer_lines(from);
  co_await to->write("0\r\n" + exchange->request.forwarded_trailers(trailers));
}

/// One connection carries one request. Whatever follows its body is never forwarded.
Task<> send_body(ExchangePtr exchange) {
  const StreamPtr client = exchange->client;
  const StreamPtr origin = exchange->origin;
  try {
    if (exchange->request.chunked) co_await copy_chunks(exchange);
    co_await copy_exactly(client, origin, exchange->request.content_length);
  } catch (const http::Failure& failure) {
    exchange->bad_body = failure;
    origin->abort();
  } catch (...) {
    origin->finish_sending();  // The origin may have answered early, and that answer is still wanted.
  }
  try {
    for (bool more = true; more; client->unread.clear()) more = co_await client->read_more();
    origin->finish_sending();
    client->reading_token.reset();
    co_await client->socket.async_wait(Socket::wait_error, asio::use_awaitable);
  } catch (const std::system_error&) {
    client->close();
  }
  origin->close();
}

Task<http::Head> read_response_head(ExchangePtr exchange) {
  http::Head head;
  try {
    const std::string text = co_await exchange->origin->take_through(kBlankLine, limits::kHeaderBytes);
    head = http::Head::parse_response(text);
  } catch (...) {
    head = {};
  }
  if (head.status() < 100 || (head.status() == 101 && !exchange->request.wants_upgrade))
    throw exchange->bad_body.value_or(http::Failure{502, "The origin sent no valid response"});
  co_return head;
}

/// Leaves what it reads in `unread`.
Task<bool> speaks_http(Loop& loop, StreamPtr client) {
  const Deadline deadline(loop, client, limits::kFirstBytes);
  std::optional<bool> answer = http::starts_with_request(client->unread);
  try {
    for (bool more = true; !answer && more && client->unread.size() < limits::kHeaderBytes;) {
      more = co_await client->read_more();
      answer = http::starts_with_request(client->unread);
    }
  } catch (const std::system_error&) {
    co_return false;  // The peer speaks first in this protocol, or the program has closed the socket.
  }
  co_return answer.value_or(false);
}

}  // namespace

Task<> forward_request(GatePtr gate, StreamPtr client, StreamPtr origin, http::Request request) {
  auto proxy = gate->next_proxy(request.to, Route::http_plain);
  if (proxy && proxy->protocol != ProxyServer::Protocol::http) proxy.reset();
  co_await origin->write(request.forwarded(proxy));
  const auto exchange = std::make_shared<Exchange>(Exchange{client, origin, request});
  if (!request.wants_upgrade) spawn(gate->loop, send_body(exchange));
  http::Head head = co_await read_response_head(exchange);
  while (head.status() < 200) {
    if (request.version != "HTTP/1.0") co_await client->write(http::interim_response(head));
    if (head.status() == 101) co_return co_await checked_tunnel(gate, client, origin, request.to);
    head = co_await read_response_head(exchange);
  }
  co_await client->write(http::closing_response(head));
  if (request.wants_upgrade) spawn(gate->loop, send_body(exchange));
  co_await pump(origin, client);
}

Task<> forward_without_tunnel(GatePtr gate, StreamPtr client, Destination to, NetworkFailure refusal,
                              std::vector<Address> resolved) {
  const bool is_http = co_await speaks_http(gate->loop, client);
  if (!is_http) {
    gate->events.notice("cannot reach " + to.text() + ": " + refusal.text);
    co_return client->abort();
  }
  http::Failure failure{};
  try {
    const std::string head = co_await read_request_head(gate->loop, client);
    const http::Request request = http::Request::parse_direct(head, to);
    const StreamPtr proxy = co_await dial(gate, to, Route::http_plain, resolved);
    co_return co_await forward_request(gate, client, proxy, request);
  } catch (const http::Failure& cause) {
    failure = cause;
  } catch (const NetworkFailure& cause) {
    failure = to_http(cause);
  }
  co_await reply_and_close(gate->loop, client, http::failure_response(failure));
}

http::Failure to_http(const NetworkFailure& failure) {
  if (failure.error == EPERM) return {403, "Connection blocked by network allowlist"};
  if (failure.error == EMFILE) return {503, failure.text};
  return {failure.error == ETIMEDOUT ? 504 : 502, failure.text};
}

Task<std::string> read_request_head(Loop& loop, StreamPtr client) {
  const Deadline deadline(loop, client, limits::kHandshake);
  std::string head;
  try {
    // Empty lines may come first (RFC 9112, section 2.2).
    for (head = kBlankLine; head == kBlankLine;)
      head = co_await client->take_through(kBlankLine, limits::kHeaderBytes);
  } catch (const std::system_error&) {
    if (!deadline.has_passed()) throw;
    throw http::Failure{408, "The request's header did not arrive within " +
                                 std::to_string(limits::kHandshake.count()) + " s"};
  }
  if (head.empty())
    throw http::Failure{431,
                        "The request's header is over " + std::to_string(limits::kHeaderBytes) + " bytes"};
  co_return head;
}

Task<> reply_and_close(Loop& loop, StreamPtr client, std::string reply) {
  co_await client->write(std::move(reply));
  client->finish_sending();
  if (!client->unread.empty() || client->socket.available() > 0)
    co_await pause_for(loop, std::chrono::milliseconds(50));
  client->close();
}

}  // namespace cordon
