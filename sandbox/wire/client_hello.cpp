#include "sandbox/wire/client_hello.hpp"

#include "sandbox/wire/bytes.hpp"

namespace cordon {
namespace {

using State = ClientHello::State;

constexpr unsigned kChangeCipherSpec = 20;
constexpr unsigned kAlert = 21;
constexpr unsigned kHandshake = 22;
constexpr size_t kMaxStream = size_t{128} << 10;

ClientHello read_body(std::string_view body) {
  ByteReader hello(body);
  hello.take(2 + 32);  // version, random
  hello.counted(1);    // session
  hello.counted(2);    // cipher suites
  hello.counted(1);    // compression methods
  ByteReader extensions(hello.rest().empty() ? "" : hello.counted(2));
  ClientHello result{State::complete};
  bool ok = hello.ok();
  while (!extensions.rest().empty()) {
    const bool is_server_name = extensions.number(2) == 0;
    ByteReader extension(extensions.counted(2));
    if (!is_server_name) continue;
    ByteReader names(extension.counted(2));
    while (!names.rest().empty()) {
      names.number(1);
      result.server_names.emplace_back(names.counted(2));
    }
    ok = ok && extension.ok() && names.ok();
  }
  return ok && extensions.ok() ? result : ClientHello{State::malformed};
}

}  // namespace

ClientHello read_client_hello(std::string_view stream) {
  ClientHello more{stream.size() < kMaxStream ? State::incomplete : State::malformed};
  std::string handshake;
  ByteReader records(stream);
  for (;;) {
    // Other protocols may start alike; once part of a hello has come, the rest must be one too.
    ClientHello other{handshake.empty() ? State::not_tls : State::malformed};
    const unsigned type = records.number(1);
    if (!records.ok()) return more;
    if (type != kHandshake && type != kAlert && type != kChangeCipherSpec) return other;
    const unsigned major = records.number(1);
    if (records.ok() && major != 3) return other;
    records.take(1);
    const size_t length = records.number(2);
    if (!records.ok()) return more;
    // Some servers skip these records before a hello, so they must not hide it.
    if (type != kHandshake && (length == 0 || length > 2)) return other;
    const bool starts_message = type == kHandshake && handshake.empty() && length > 0;
    if (starts_message && !records.rest().empty() && records.rest()[0] != 1) return other;
    const std::string_view fragment = records.take(length);
    if (!records.ok()) return more;
    if (type == kHandshake) handshake += fragment;
    ByteReader message(handshake);
    message.take(1);
    const std::string_view body = message.counted(3);
    if (message.ok()) return read_body(body);
  }
}

}  // namespace cordon
