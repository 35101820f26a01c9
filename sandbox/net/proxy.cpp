#include "sandbox/net/proxy.hpp"

#include <sstream>

#include "sandbox/net/connection.hpp"
#include "sandbox/net/tunnel.hpp"
#include "sandbox/wire/http.hpp"
#include "sandbox/wire/socks.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxChunkLine = 4096;

Task<> copy_exactly(StreamPtr from, StreamPtr to, std::uint64_t count) {
  while (count > 0) {
    const size_t ready = std::min<std::uint64_t>(count, std::max<size_t>(from->unread.size(), 1));
    std::string bytes = co_await from->take(ready);
    co_await to->write(std::move(bytes));
    count -= ready;
  }
}

/// Writes the framing anew, without extensions or trailers, so that nobody can read it differently.
Task<> copy_chunks(StreamPtr from, StreamPtr to) {
  const std::string line_end = "\r\n";
  for (std::uint64_t size = 1; size > 0;) {
    std::string line = co_await from->take_through(line_end, kMaxChunkLine);
    size = http::parse_chunk_size(line.substr(0, line.find(line_end)));
    co_await to->write((std::ostringstream() << std::hex << size << line_end).str());
    co_await copy_exactly(from, to, size);
    if (size > 0) line = co_await from->take(line_end.size());
    if (size > 0 && line != line_end) throw http::Failure{400, "A chunk is longer than its size"};
    co_await to->write(line_end);
  }
}

/// One connection carries one request. Whatever follows its body is never forwarded.
Task<> send_body(StreamPtr client, StreamPtr origin, bool chunked, std::uint64_t length) {
  try {
    if (chunked) co_await copy_chunks(client, origin);
    co_await copy_exactly(client, origin, length);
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

Task<> forward_request(GatePtr gate, StreamPtr client, StreamPtr origin, http::Request request) {
  auto proxy = gate->next_proxy(request.to, Route::http_plain);
  if (proxy && proxy->protocol != ProxyServer::Protocol::http) proxy.reset();
  co_await origin->write(request.forwarded(proxy));
  if (!request.wants_upgrade)
    spawn(gate->loop, send_body(client, origin, request.chunked, request.content_length));
  for (;;) {
    std::string text;
    http::Head head;
    try {
      text = co_await origin->take_through("\r\n\r\n", limits::kHeaderBytes);
      head = http::Head::parse(text);
    } catch (...) {
      text.clear();
    }
    if (head.status() == 0) throw http::Failure{502, "The origin sent no valid response"};
    if (head.status() >= 200) {
      co_await client->write(http::closing_response(head));
      break;
    }
    co_await client->write(text);
    if (head.status() == 101 && request.wants_upgrade)
      co_return co_await tunnel(gate->loop, client, origin, gate, request.to.port);
  }
  if (request.wants_upgrade) spawn(gate->loop, send_body(client, origin, false, 0));
  co_await pump(origin, client);
}

http::Failure to_http(const NetworkFailure& failure) {
  if (failure.error == EPERM) return {403, "Connection blocked by network allowlist"};
  if (failure.error == EMFILE) return {503, failure.text};
  return {failure.error == ETIMEDOUT ? 504 : 502, failure.text};
}

Task<http::Request> read_request(Loop& loop, StreamPtr client) {
  const Deadline deadline(loop, client, limits::kHandshake);
  std::string head;
  try {
    head = co_await client->take_through("\r\n\r\n", limits::kHeaderBytes);
  } catch (const std::system_error&) {
    if (!deadline.has_passed()) throw;
    throw http::Failure{408, "The request's header did not arrive within " +
                                 std::to_string(limits::kHandshake.count()) + " s"};
  }
  if (head.empty())
    throw http::Failure{431,
                        "The request's header is over " + std::to_string(limits::kHeaderBytes) + " bytes"};
  co_return http::Request::parse(head);
}

/// Closing with unread input would reset the connection, and the client could miss the reason.
Task<> reply_and_close(Loop& loop, StreamPtr client, std::string reply) {
  co_await client->write(std::move(reply));
  client->finish_sending();
  if (!client->unread.empty() || client->socket.available() > 0)
    co_await pause_for(loop, std::chrono::milliseconds(50));
  client->close();
}

class HttpRequest : public ConnectionRequest {
 public:
  HttpRequest(StreamPtr client, http::Request request)
      : ConnectionRequest(request.to, request.is_connect() ? Route::http_connect : Route::http_plain),
        client_(std::move(client)),
        request_(std::move(request)) {}

  Task<> accept(GatePtr gate, StreamPtr outside) override {
    request_.to = to;
    if (route == Route::http_plain) co_return co_await forward_request(gate, client_, outside, request_);
    co_await client_->write("HTTP/1.1 200 Connection Established\r\n\r\n");
    co_await tunnel(gate->loop, client_, outside, gate, to.port);
  }

  Task<> reject(GatePtr gate, NetworkFailure failure) override {
    return reply_and_close(gate->loop, client_, http::failure_response(to_http(failure)));
  }

 private:
  StreamPtr client_;
  http::Request request_;
};

Task<> serve_http(GatePtr gate, StreamPtr client) {
  http::Failure failure{};
  try {
    http::Request parsed = co_await read_request(gate->loop, client);
    const auto request = std::make_shared<HttpRequest>(client, std::move(parsed));
    co_return co_await serve_connection(gate, request);
  } catch (const http::Failure& cause) {
    failure = cause;
  }
  co_await reply_and_close(gate->loop, client, http::failure_response(failure));
}

/// `nullopt` when the client offers only methods that need a login.
Task<std::optional<socks::Packet>> read_socks_request(Loop& loop, StreamPtr client) {
  const Deadline deadline(loop, client, limits::kHandshake);
  const std::string greeting = co_await client->take(2);
  const std::string methods = co_await client->take(static_cast<unsigned char>(greeting[1]));
  const bool acceptable = methods.find(socks::kNoAuthentication) != std::string::npos;
  const std::string choice{socks::kVersion,
                           acceptable ? socks::kNoAuthentication : socks::kNoAcceptableMethod};
  co_await client->write(choice);
  std::optional<socks::Packet> request = acceptable ? socks::parse_packet(client->unread) : std::nullopt;
  for (bool more = acceptable; !request && more; request = socks::parse_packet(client->unread))
    more = co_await client->read_more();
  if (request) client->unread.erase(0, request->size);
  co_return request;
}

socks::Status to_socks(const NetworkFailure& failure) {
  if (failure.error == EPERM) return socks::kNotAllowedByRuleset;
  return failure.error == ECONNREFUSED ? socks::kConnectionRefused : socks::kHostUnreachable;
}

class SocksRequest : public ConnectionRequest {
 public:
  SocksRequest(StreamPtr client, Destination to)
      : ConnectionRequest(std::move(to), Route::socks), client_(std::move(client)) {}

  Task<> accept(GatePtr gate, StreamPtr outside) override {
    co_await client_->write(socks::make_reply(socks::kSucceeded));
    co_await tunnel(gate->loop, client_, outside, gate, to.port);
  }

  Task<> reject(GatePtr gate, NetworkFailure failure) override {
    return reply_and_close(gate->loop, client_, socks::make_reply(to_socks(failure)));
  }

 private:
  StreamPtr client_;
};

Task<> serve_socks(GatePtr gate, StreamPtr client) {
  const std::optional<socks::Packet> packet = co_await read_socks_request(gate->loop, client);
  if (!packet) co_return;
  if (packet->code == socks::kConnect && packet->to) {
    const auto request = std::make_shared<SocksRequest>(client, *packet->to);
    co_return co_await serve_connection(gate, request);
  }
  const auto status =
      packet->code == socks::kConnect ? socks::kAddressNotSupported : socks::kCommandNotSupported;
  co_await reply_and_close(gate->loop, client, socks::make_reply(status));
}

}  // namespace

Task<> serve_proxy_client(GatePtr gate, StreamPtr client) {
  Gate::Slot slot;
  std::string refusal;
  try {
    slot = gate->take_slot();
    const Deadline deadline(gate->loop, client, limits::kHandshake);
    const bool spoke = co_await client->read_more();
    if (!spoke) co_return;
  } catch (const NetworkFailure& failure) {
    refusal = http::failure_response(to_http(failure));
  }
  if (!slot) co_return co_await reply_and_close(gate->loop, client, refusal);
  if (client->unread[0] == socks::kVersion) {
    co_await serve_socks(gate, client);
  } else {
    co_await serve_http(gate, client);
  }
}

}  // namespace cordon
