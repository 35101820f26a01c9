#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

struct ClientHello {
  enum class State {
    not_tls,
    /// It began like a hello, and went on with something that is no TLS record. A server that skips unknown
    /// records could still get a hello from the rest.
    doubtful,
    incomplete,
    malformed,
    complete,
  };

  State state;
  std::vector<std::string> server_names = {};
  /// For `incomplete`: the fields before the extensions are there, so this is no other protocol, and the
  /// next bytes may hold a name.
  bool is_certain = false;
  /// Those that the client offers by ALPN.
  std::vector<std::string> protocols = {};
};

/// Reads the server names from the start of a stream, however the hello is cut into records.
ClientHello read_client_hello(std::string_view stream);

/// Looks for a hello at the start of each of a client's first writes: PostgreSQL, MySQL, SMTP and others
/// start TLS after a few exchanges in the clear.
class HelloWatcher {
 public:
  /// Takes the next bytes. The result has the names of each hello that they complete, and the state of the
  /// most serious one that is left.
  ClientHello add(std::string_view bytes);
  /// Whether later bytes can change nothing.
  bool is_done() const { return writes_left_ == 0 && starts_.empty(); }

 private:
  std::string stream_;
  /// The places in `stream_` where a hello may start.
  std::vector<size_t> starts_;
  int writes_left_ = 8;
  bool is_inside_hello_ = false;
};

}  // namespace cordon
