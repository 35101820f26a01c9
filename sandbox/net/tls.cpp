#include "sandbox/net/tls.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "sandbox/net/openssl.hpp"

namespace cordon {

TlsError last_tls_error() {
  const char* reason = openssl().ERR_reason_error_string(openssl().ERR_get_error());
  return TlsError(reason == nullptr ? "OpenSSL failed" : reason);
}

TlsTrust::TlsTrust() {
  const OpenSsl& lib = openssl();
  context_ = {require_tls_success(lib.SSL_CTX_new(lib.TLS_client_method())), lib.SSL_CTX_free};
  lib.SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  require_tls_success(
      lib.SSL_CTX_ctrl(context_.get(), SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, nullptr));
}

TlsTrust::TlsTrust(const std::string& extra_ca_file) : TlsTrust() {
  const OpenSsl& lib = openssl();
  require_tls_success(lib.SSL_CTX_set_default_verify_paths(context_.get()));
  if (!extra_ca_file.empty() && lib.SSL_CTX_load_verify_file(context_.get(), extra_ca_file.c_str()) != 1)
    warning_ = "; no certificate could be read from " + extra_ca_file;
}

TlsSession::TlsSession(ssl_ctx_st* context) {
  const OpenSsl& lib = openssl();
  lib.ERR_clear_error();
  ssl_ = {require_tls_success(lib.SSL_new(context)), lib.SSL_free};
  SSL* ssl = ssl_.get();
  lib.SSL_set0_rbio(ssl, require_tls_success(lib.BIO_new(lib.BIO_s_mem())));
  lib.SSL_set0_wbio(ssl, require_tls_success(lib.BIO_new(lib.BIO_s_mem())));
  // A write must never have to wait for a read.
  lib.SSL_set_options(ssl, SSL_OP_NO_RENEGOTIATION);
  lib.SSL_set_accept_state(ssl);
}

TlsSession::TlsSession(const TlsTrust& trust, const Host& peer) : TlsSession(trust.context()) {
  const OpenSsl& lib = openssl();
  SSL* ssl = ssl_.get();
  warning_ = trust.warning_;
  std::string name = peer.text();
  X509_VERIFY_PARAM* expected = lib.SSL_get0_param(ssl);
  if (peer.address()) {
    require_tls_success(lib.X509_VERIFY_PARAM_set1_ip_asc(expected, name.c_str()));
  } else {
    lib.X509_VERIFY_PARAM_set_hostflags(expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    require_tls_success(lib.X509_VERIFY_PARAM_set1_host(expected, name.c_str(), name.size()));
    require_tls_success(
        lib.SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()));
  }
  lib.SSL_set_connect_state(ssl);
  handle_failure(lib.SSL_do_handshake(ssl));
}

bool TlsSession::is_established() const {
  return openssl().SSL_is_init_finished(ssl_.get()) == 1;
}

std::string TlsSession::encrypt(std::string_view plain) {
  openssl().ERR_clear_error();
  if (!plain.empty() && openssl().SSL_write(ssl_.get(), plain.data(), static_cast<int>(plain.size())) <= 0)
    throw last_tls_error();
  return take_output();
}

void TlsSession::decrypt(std::string_view received, std::string& plain) {
  const OpenSsl& lib = openssl();
  lib.ERR_clear_error();
  if (received.empty()) return;
  require_tls_success(
      lib.BIO_write(lib.SSL_get_rbio(ssl_.get()), received.data(), static_cast<int>(received.size())) > 0);
  std::array<char, 16384> record;
  int count = 0;
  while ((count = lib.SSL_read(ssl_.get(), record.data(), record.size())) > 0)
    plain.append(record.data(), static_cast<size_t>(count));
  handle_failure(count);
}

std::string TlsSession::close_notify() {
  openssl().SSL_shutdown(ssl_.get());
  return take_output();
}

std::string TlsSession::take_output() {
  BIO* output = openssl().SSL_get_wbio(ssl_.get());
  std::string bytes(openssl().BIO_ctrl_pending(output), '\0');
  openssl().BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

void TlsSession::handle_failure(int result) {
  const OpenSsl& lib = openssl();
  const int error = lib.SSL_get_error(ssl_.get(), result);
  has_peer_closed_ = has_peer_closed_ || error == SSL_ERROR_ZERO_RETURN;
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_ZERO_RETURN) return;
  const long verdict = lib.SSL_get_verify_result(ssl_.get());
  if (verdict == X509_V_OK) throw last_tls_error();
  throw TlsError("its certificate is not accepted: " +
                 std::string(lib.X509_verify_cert_error_string(verdict)) + warning_);
}

void load_tls_early(const ParentProxy& proxy) {
  const auto uses_tls = [](const auto& server) { return server && server->uses_tls; };
  constexpr std::array kVariables{"LD_LIBRARY_PATH", "OPENSSL_CONF", "OPENSSL_CONF_INCLUDE",
                                  "OPENSSL_ENGINES", "OPENSSL_MODULES"};
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if ((!uses_tls(proxy.for_http) && !uses_tls(proxy.for_tunnels)) || std::ranges::none_of(kVariables, is_set))
    return;
  try {
    // A context makes OpenSSL read its configuration, and load the modules that it names.
    openssl().SSL_CTX_free(openssl().SSL_CTX_new(openssl().TLS_client_method()));
  } catch (const TlsError&) {
    return;  // The first connection reports it.
  }
}

}  // namespace cordon
