// OpenSSL is loaded when it is first needed, and is never linked. A launch that has no use for it pays
// nothing, and neither the library's users nor the tarball depend on it.
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

namespace cordon {

// clang-format off
#define CORDON_OPENSSL_FUNCTIONS(F) \
  F(BIO_ctrl_pending) F(BIO_new) F(BIO_read) F(BIO_s_mem) F(BIO_write) \
  F(ERR_clear_error) F(ERR_get_error) F(ERR_reason_error_string) \
  F(SSL_CTX_ctrl) F(SSL_CTX_free) F(SSL_CTX_load_verify_file) F(SSL_CTX_new) \
  F(SSL_CTX_set_default_verify_paths) F(SSL_CTX_set_verify) \
  F(SSL_ctrl) F(SSL_do_handshake) F(SSL_free) F(SSL_get0_param) F(SSL_get_error) F(SSL_get_rbio) \
  F(SSL_get_verify_result) F(SSL_get_wbio) F(SSL_is_init_finished) F(SSL_new) F(SSL_read) F(SSL_set0_rbio) \
  F(SSL_set0_wbio) F(SSL_set_accept_state) F(SSL_set_connect_state) F(SSL_set_options) F(SSL_shutdown) \
  F(SSL_write) F(TLS_client_method) \
  F(X509_VERIFY_PARAM_set1_host) F(X509_VERIFY_PARAM_set1_ip_asc) F(X509_VERIFY_PARAM_set_hostflags) \
  F(X509_verify_cert_error_string)
// clang-format on

/// OpenSSL's functions, under their own names.
struct OpenSsl {
#define CORDON_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  CORDON_OPENSSL_FUNCTIONS(CORDON_DECLARE)
#undef CORDON_DECLARE
};

/// Loads it on the first call. Throws a TlsError if it is not installed.
const OpenSsl& openssl();

}  // namespace cordon
