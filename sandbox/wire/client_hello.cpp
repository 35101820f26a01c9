#include "sandbox/wire/client_hello.hpp"

#include <algorithm>
#include <utility>

#include "sandbox/wire/bytes.hpp"

namespace cordon {
namespace {

using State = ClientHello::State;

constexpr unsigned kChangeCipherSpec = 20;
constexpr unsigned kAlert = 21;
constexpr unsigned kHandshake = 22;
constexpr unsigned kHeartbeat = 24;
constexpr unsigned kServerNameExtension = 0;
constexpr unsigned kAlpnExtension = 16;
constexpr size_t kMaxStream = size_t{128} << 10;

/// Skips the fields before the extensions. No server can use a hello that lacks them. Their values prove
/// nothing, because servers differ in what they tolerate.
bool skip_fixed_fields(ByteReader& hello) {
  hello.take(2 + 32);  // version, random
  hello.counted(1);    // session
  const bool has_cipher_suites = !hello.counted(2).empty();
  hello.counted(1);  // compression methods
  return hello.ok() && has_cipher_suites;
}

ClientHello read_extensions(ByteReader hello) {
  ByteReader extensions(hello.rest().empty() ? "" : hello.counted(2));
  ClientHello result{State::complete};
  bool ok = hello.ok();
  while (!extensions.rest().empty()) {
    const unsigned type = extensions.number(2);
    ByteReader extension(extensions.counted(2));
    if (type == kAlpnExtension) {
      for (ByteReader offers(extension.counted(2)); !offers.rest().empty();)
        result.protocols.emplace_back(offers.counted(1));
    }
    if (type != kServerNameExtension) continue;
    ByteReader names(extension.counted(2));
    while (!names.rest().empty()) {
      names.number(1);
      result.server_names.emplace_back(names.counted(2));
    }
    ok = ok && extension.ok() && names.ok();
  }
  return ok && extensions.ok() ? result : ClientHello{State::malformed};
}

/// `handshake` is what the handshake records have held so far.
ClientHello read_message(std::string_view handshake) {
  ByteReader message(handshake);
  if (message.number(1) != 1 && message.ok()) return {State::not_tls};
  const size_t length = message.number(3);
  const bool is_whole = message.ok() && message.rest().size() >= length;
  ByteReader body(message.rest().substr(0, length));
  const bool is_certain = skip_fixed_fields(body);
  if (!is_whole) return {.state = State::incomplete, .is_certain = is_certain};
  return is_certain ? read_extensions(body) : ClientHello{State::not_tls};
}

}  // namespace

ClientHello read_client_hello(std::string_view stream) {
  std::string handshake;
  ClientHello hello{State::incomplete};
  bool has_other_records = false;
  ByteReader records(stream.substr(0, kMaxStream));
  while (!records.rest().empty()) {
    const unsigned type = records.number(1);
    const bool has_tls_type = type >= kChangeCipherSpec && type <= kHeartbeat;
    const bool is_tls = (records.number(1) == 3 || !records.ok()) && has_tls_type;
    records.take(1);
    const size_t length = records.number(2);
    // Some servers skip these short records before a hello, so they must not hide it.
    const bool is_short = type < kHandshake && (!records.ok() || length == 1 || length == 2);
    if (!is_tls || (type != kHandshake && !is_short)) {
      if (handshake.empty()) return {State::not_tls};
      if (hello.is_certain || (is_tls && records.ok() && !has_other_records)) return {State::malformed};
      has_other_records = true;
    }
    const std::string_view fragment = records.take(std::min(length, records.rest().size()));
    if (type != kHandshake) continue;
    hello = read_message(handshake += fragment);
    if (hello.state != State::incomplete) return hello;
  }
  const bool is_doubtful = has_other_records && !hello.is_certain;
  if (stream.size() >= kMaxStream) return {is_doubtful ? State::not_tls : State::malformed};
  return is_doubtful ? ClientHello{State::doubtful} : hello;
}

ClientHello HelloWatcher::add(std::string_view bytes) {
  if (starts_.empty()) stream_.clear();
  if (writes_left_ > 0 && !is_inside_hello_) {
    --writes_left_;
    starts_.push_back(stream_.size());
    // A MySQL client sends its hello right after this packet, and the two may arrive together.
    constexpr std::string_view kSslRequestHeader("\x20\0\0\1", 4);
    constexpr size_t kSslRequestSize = 36;
    if (bytes.starts_with(kSslRequestHeader) && bytes.size() > kSslRequestSize)
      starts_.push_back(stream_.size() + kSslRequestSize);
  }
  stream_ += bytes;

  ClientHello result{State::not_tls};
  for (const size_t start : std::exchange(starts_, {})) {
    ClientHello hello = read_client_hello(std::string_view(stream_).substr(start));
    if (hello.state == State::malformed) return hello;
    if (hello.state == State::complete) {
      // A later start lies inside this hello. An earlier one may be the real hello, with this as a decoy.
      result.server_names = std::move(hello.server_names);
      writes_left_ = 0;
      break;
    }
    if (hello.state != State::not_tls) starts_.push_back(start);
    result.state = std::max(result.state, hello.state);
    result.is_certain = result.is_certain || hello.is_certain;
  }
  is_inside_hello_ = result.is_certain;
  return result;
}

}  // namespace cordon
