#include "sandbox/net/tunnel.hpp"

#include <asio/redirect_error.hpp>
#include <asio/write.hpp>

#include "sandbox/wire/client_hello.hpp"

namespace cordon {
namespace {

constexpr size_t kBufferSize = size_t{128} << 10;
/// PostgreSQL, SMTP and others start TLS after a few exchanges in the clear.
constexpr int kWritesThatMayStartTls = 8;

void require_allowed_hello(const Gate& gate, const ClientHello& hello, std::uint16_t port) {
  constexpr std::string_view kOperation = "tls handshake";
  if (hello.state != ClientHello::State::complete) {
    gate.deny("port " + std::to_string(port), kOperation, {"a TLS hello must be whole and well-formed"});
  }
  for (const std::string& name : hello.server_names) {
    const auto host = Host::parse(name);
    if (!host) gate.deny(name, kOperation, {"a TLS hello must name a valid host"});
    const Destination named{*host, port};
    if (const auto refusal = check_host(gate.policy_with_approvals().hosts, named))
      gate.deny(named.text(), kOperation, *refusal);
  }
}

/// Forwards the client's first writes, and holds a hello back until it is complete and checked.
Task<> forward_until_hello(GatePtr gate, StreamPtr inside, StreamPtr outside, std::uint16_t port) {
  for (int writes = 0; writes < kWritesThatMayStartTls; ++writes) {
    bool more = true;
    if (inside->unread.empty()) more = co_await inside->read_more();
    if (!more) co_return;
    ClientHello hello = read_client_hello(inside->unread);
    if (hello.state == ClientHello::State::incomplete) {
      const Deadline deadline(gate->loop, inside, limits::kHandshake);
      try {
        while (more && hello.state == ClientHello::State::incomplete) {
          more = co_await inside->read_more();
          hello = read_client_hello(inside->unread);
        }
      } catch (const std::system_error&) {
        if (!deadline.has_passed()) throw;
      }
      // A stream that ends here was no hello, whatever its last bytes look like.
      if (!more && !deadline.has_passed()) co_return;
    }
    if (hello.state != ClientHello::State::not_tls) {
      require_allowed_hello(*gate, hello, port);
      co_return;
    }
    std::string bytes = std::exchange(inside->unread, std::string());
    co_await outside->write(std::move(bytes));
  }
}

}  // namespace

Task<> pump(StreamPtr from, StreamPtr to) {
  std::error_code read_error = from->has_ended ? make_error_code(asio::error::eof) : std::error_code();
  std::error_code write_error;
  auto read_token = asio::redirect_error(asio::use_awaitable, read_error);
  auto write_token = asio::redirect_error(asio::use_awaitable, write_error);
  const std::string early = std::exchange(from->unread, std::string());
  if (!early.empty()) co_await asio::async_write(to->socket, asio::buffer(early), write_token);
  while (!read_error && !write_error) {
    // An idle connection holds no buffer.
    co_await from->socket.async_wait(Socket::wait_read, read_token);
    if (read_error) break;
    const auto buffer = std::make_unique_for_overwrite<std::array<char, kBufferSize>>();
    const size_t count = co_await from->socket.async_read_some(asio::buffer(*buffer), read_token);
    if (count > 0) co_await asio::async_write(to->socket, asio::buffer(buffer->data(), count), write_token);
  }
  from->reading_token.reset();
  // What the peer sent before it stopped listening is still to be delivered, by the other direction.
  if (write_error) co_return;
  if (read_error == asio::error::eof) {
    to->finish_sending();
    // This returns once both directions of `from` have ended, or it has failed.
    co_await from->socket.async_wait(Socket::wait_error, read_token);
    to->close();
  } else {
    to->abort();
  }
  from->close();
}

Task<> tunnel(Loop& loop, StreamPtr inside, StreamPtr outside, GatePtr gate, std::uint16_t port) {
  spawn(loop, pump(outside, inside));
  try {
    if (gate) co_await forward_until_hello(gate, inside, outside, port);
  } catch (...) {
    inside->abort();
    outside->abort();
    co_return;
  }
  co_await pump(inside, outside);
}

}  // namespace cordon
