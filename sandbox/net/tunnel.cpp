#include "sandbox/net/tunnel.hpp"

#include <poll.h>

#include <asio/redirect_error.hpp>
#include <asio/write.hpp>

#include "sandbox/net/tls.hpp"
#include "sandbox/policy/request_rules.hpp"
#include "sandbox/wire/client_hello.hpp"

namespace cordon {
namespace {

constexpr size_t kBufferSize = size_t{128} << 10;
constexpr std::chrono::seconds kWaitForRestOfRecord{2};

void require_allowed_hello(const Gate& gate, const ClientHello& hello, const Destination& to) {
  const std::uint16_t port = to.port;
  constexpr std::string_view kOperation = "tls handshake";
  if (hello.state == ClientHello::State::malformed) {
    gate.deny("port " + std::to_string(port), kOperation, {"a TLS hello must be whole and well-formed"});
  }
  for (const std::string& name : hello.server_names) {
    const auto host = Host::parse(name);
    if (!host) gate.deny(name, kOperation, {"a TLS hello must name a valid host"});
    const Destination named{*host, port};
    if (const auto refusal = check_host(gate.policy_with_approvals().hosts, named))
      gate.deny(named.text(), kOperation, *refusal);
    // Hosts that share an address would otherwise lend each other their rules.
    const Inspection& inspection = gate.policy.inspection;
    if (!host->is_same_as(to.host) &&
        (is_named_for_inspection(inspection, named) || judge_host(inspection, named).rule != nullptr))
      gate.deny(named.text(), kOperation, {kMisnamedHello + to.text()});
  }
}

/// Polls, because cancelling a read would also cancel the other direction's write.
Task<bool> has_more_soon(Loop& loop, StreamPtr stream) {
  const auto deadline = std::chrono::steady_clock::now() + kWaitForRestOfRecord;
  pollfd state{stream->socket.native_handle(), POLLIN, 0};
  while (poll(&state, 1, 0) == 0 && std::chrono::steady_clock::now() < deadline)
    co_await pause_for(loop, std::chrono::milliseconds(2));
  co_return state.revents != 0;
}

/// Forwards the client's first writes, and holds a hello back until it is complete and checked. What only
/// resembles the start of one is forwarded too, and watched further: it holds no name yet.
Task<> forward_until_hello(GatePtr gate, StreamPtr inside, StreamPtr outside, Destination to) {
  HelloWatcher watcher;
  std::optional<Deadline> deadline;
  bool may_wait = true;
  for (size_t seen = 0; !watcher.is_done();) {
    try {
      if (inside->unread.size() == seen) co_await inside->read_more();
    } catch (const std::system_error&) {
      if (!deadline || !deadline->has_passed()) throw;
    }
    if (deadline && deadline->has_passed()) require_allowed_hello(*gate, {ClientHello::State::malformed}, to);
    // A stream that ends here was no hello, whatever its last bytes look like.
    if (inside->unread.size() == seen) co_return;
    const ClientHello hello = watcher.add(std::string_view(inside->unread).substr(seen));
    seen = inside->unread.size();
    require_allowed_hello(*gate, hello, to);
    if (hello.is_certain) {
      if (!deadline) deadline.emplace(gate->loop, inside, limits::kHandshake);
      continue;
    }
    deadline.reset();
    if (hello.state == ClientHello::State::incomplete && may_wait) {
      may_wait = co_await has_more_soon(gate->loop, inside);
      if (may_wait) continue;
    }
    seen = 0;
    std::string bytes = std::exchange(inside->unread, std::string());
    co_await outside->write(std::move(bytes));
  }
}

/// What to write to `to` for bytes that were read from `from`. `nullopt` if TLS fails.
std::optional<std::string> recode(Stream& from, Stream& to, std::string_view received) {
  try {
    std::string plain = from.decode(received);
    return to.tls ? to.tls->encrypt(plain) : plain;
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

}  // namespace

Task<> pump(StreamPtr from, StreamPtr to) {
  std::error_code read_error = from->has_ended ? make_error_code(asio::error::eof) : std::error_code();
  std::error_code write_error;
  auto read_token = asio::redirect_error(asio::use_awaitable, read_error);
  auto write_token = asio::redirect_error(asio::use_awaitable, write_error);
  std::string early = std::exchange(from->unread, std::string());
  if (to->tls) early = to->tls->encrypt(early);
  if (!early.empty()) co_await asio::async_write(to->socket, asio::buffer(early), write_token);
  while (!read_error && !write_error) {
    // An idle connection holds no buffer.
    co_await from->socket.async_wait(Socket::wait_read, read_token);
    if (read_error) break;
    const auto buffer = std::make_unique_for_overwrite<std::array<char, kBufferSize>>();
    const size_t count = co_await from->socket.async_read_some(asio::buffer(*buffer), read_token);
    if (count == 0) continue;
    if (!from->tls && !to->tls) {
      co_await asio::async_write(to->socket, asio::buffer(buffer->data(), count), write_token);
      continue;
    }
    const std::optional<std::string> bytes = recode(*from, *to, {buffer->data(), count});
    if (bytes) co_await asio::async_write(to->socket, asio::buffer(*bytes), write_token);
    if (!bytes || from->has_ended)
      read_error =
          bytes ? make_error_code(asio::error::eof) : std::make_error_code(std::errc::protocol_error);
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

Task<> tunnel(Loop& loop, StreamPtr inside, StreamPtr outside) {
  spawn(loop, pump(outside, inside));
  co_await pump(inside, outside);
}

Task<> checked_tunnel(GatePtr gate, StreamPtr inside, StreamPtr outside, Destination to) {
  spawn(gate->loop, pump(outside, inside));
  try {
    co_await forward_until_hello(gate, inside, outside, to);
  } catch (...) {
    inside->abort();
    outside->abort();
    co_return;
  }
  co_await pump(inside, outside);
}

}  // namespace cordon
