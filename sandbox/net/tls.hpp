// TLS, as bytes in and bytes out. It does no I/O.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include "cordon/policy.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace cordon {

/// To the code that reads and writes streams, it is one more I/O error.
struct TlsError : std::system_error {
  explicit TlsError(const std::string& why)
      : std::system_error(std::make_error_code(std::errc::protocol_error), why), reason(why) {}
  std::string reason;
};

/// For the call to OpenSSL that has just failed.
TlsError last_tls_error();

template <typename Result>
Result require_tls_success(Result result) {
  if (!result) throw last_tls_error();
  return result;
}

/// The authorities that may vouch for a peer: the system's, or those of SSL_CERT_FILE and SSL_CERT_DIR.
class TlsTrust {
 public:
  /// `extra_ca_file` may be empty. Throws a TlsError.
  explicit TlsTrust(const std::string& extra_ca_file);
  /// Trusts only what is then added to `context`.
  TlsTrust();
  ssl_ctx_st* context() const { return context_.get(); }

 private:
  friend class TlsSession;
  std::shared_ptr<ssl_ctx_st> context_;
  /// Why `extra_ca_file` was left out.
  std::string warning_;
};

/// Its constructor, `encrypt` and `decrypt` throw a TlsError.
class TlsSession {
 public:
  /// Begins a handshake, which succeeds only if the certificate is trusted and is for `peer`.
  TlsSession(const TlsTrust& trust, const Host& peer);
  /// The server's side, with the certificate in `context`.
  explicit TlsSession(ssl_ctx_st* context);

  bool is_established() const;
  bool has_peer_closed() const { return has_peer_closed_; }
  /// The bytes to send: what the protocol has queued, and then `plain`, which needs an established session.
  std::string encrypt(std::string_view plain);
  /// Adds to `plain`.
  void decrypt(std::string_view received, std::string& plain);
  /// The bytes that end this direction.
  std::string close_notify();

 private:
  std::string take_output();
  /// For a call's result of 0 or less. Throws unless it only needs more input, or the peer has closed.
  void handle_failure(int result);

  std::shared_ptr<ssl_st> ssl_;
  std::string warning_;
  bool has_peer_closed_ = false;
};

/// Call it before the command starts. OpenSSL is normally loaded at the first connection to an https://
/// proxy. If variables move the search for its code, the command could have put its own there by then, so it
/// is loaded now.
void load_tls_early(const ParentProxy& proxy);

}  // namespace cordon
