#include "sandbox/net/proxy.hpp"

#include "sandbox/net/connection.hpp"
#include "sandbox/net/http_forward.hpp"
#include "sandbox/net/sign_in.hpp"
#include "sandbox/wire/http.hpp"
#include "sandbox/wire/socks.hpp"

namespace cordon {
namespace {

class ProxyRequest : public ConnectionRequest {
 public:
  ProxyRequest(StreamPtr client, http::Request request)
      : ConnectionRequest(request.to, request.is_connect() ? Route::http_connect : Route::http_plain),
        client_(std::move(client)),
        request_(std::move(request)) {}

  Task<StreamPtr> accept() override {
    if (route == Route::http_connect) co_await client_->write("HTTP/1.1 200 Connection Established\r\n\r\n");
    co_return client_;
  }

  Task<> carry(GatePtr gate, StreamPtr client, StreamPtr outside) override {
    if (route == Route::http_connect) return ConnectionRequest::carry(gate, client, outside);
    request_.to = to;
    return forward_request(gate, client, outside, request_);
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
    const std::string head = co_await read_request_head(gate->loop, client);
    const auto request = std::make_shared<ProxyRequest>(client, http::Request::parse(head));
    if (request->route == Route::http_plain) request->bytes_read = head;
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

  Task<StreamPtr> accept() override {
    co_await client_->write(socks::make_reply(socks::kSucceeded));
    co_return client_;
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
  } else if (gate->browse && client->unread.starts_with(kBrowseVerb)) {
    co_await serve_browser_stub(gate, client);
  } else {
    co_await serve_http(gate, client);
  }
}

}  // namespace cordon
