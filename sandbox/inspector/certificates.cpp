#include "sandbox/inspector/certificates.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/text.hpp"

namespace cordon::inspector {
namespace {

using Key = std::shared_ptr<EVP_PKEY>;
using Certificate = std::shared_ptr<X509>;

/// In ALPN's encoding.
constexpr std::string_view kOwnProtocols = "\x08http/1.1\x08http/1.0";

const unsigned char* as_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

Key make_key() {
  return {require_tls_success(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")), EVP_PKEY_free};
}

std::shared_ptr<BIO> owned(BIO* stream) {
  return {require_tls_success(stream), BIO_free};
}

using Extensions = std::initializer_list<std::pair<int, std::string>>;

/// Signs itself if `issuer` is null. Python from 3.13 on rejects one without the key identifiers.
Certificate make_certificate(std::string_view name, const Key& key, X509* issuer, const Key& issuer_key,
                             long days, Extensions extensions) {
  constexpr long kDay = 86400;
  Certificate made(require_tls_success(X509_new()), X509_free);
  X509* certificate = made.get();
  if (issuer == nullptr) issuer = certificate;
  std::uint64_t serial = 0;
  require_tls_success(RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1 &&
                      X509_set_version(certificate, X509_VERSION_3) == 1 &&
                      ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) == 1 &&
                      X509_gmtime_adj(X509_getm_notBefore(certificate), -kDay) != nullptr &&
                      X509_gmtime_adj(X509_getm_notAfter(certificate), days * kDay) != nullptr &&
                      X509_NAME_add_entry_by_NID(
                          X509_get_subject_name(certificate), NID_commonName, MBSTRING_ASC, as_bytes(name),
                          static_cast<int>(std::min<size_t>(name.size(), ub_common_name)), -1, 0) == 1 &&
                      X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
                      X509_set_pubkey(certificate, key.get()) == 1);
  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const std::shared_ptr<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()),
                                                    X509_EXTENSION_free);
    require_tls_success(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
  }
  // An Ed25519 key takes no digest, and a null one is any key's default.
  require_tls_success(X509_sign(certificate, issuer_key.get(), nullptr));
  return made;
}

int choose_protocol(SSL* /*session*/, const unsigned char** chosen, unsigned char* size,
                    const unsigned char* offers, unsigned offers_size, void* /*unused*/) {
  const int result = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, as_bytes(kOwnProtocols),
                                           kOwnProtocols.size(), offers, offers_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

int no_password(char* /*buffer*/, int /*size*/, int /*is_writing*/, void* /*unused*/) {
  return -1;
}

}  // namespace

Authority::Authority() : key_(make_key()) {
  // A client that rejects it may show only this name.
  certificate_ = make_certificate("Cordon's inspector, for one run of one sandbox", key_, nullptr, key_, 3650,
                                  {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                   {NID_key_usage, "critical,keyCertSign,cRLSign"},
                                   {NID_subject_key_identifier, "hash"}});
}

void Authority::load(const std::string& certificate_file, const std::string& key_file) {
  const std::shared_ptr<BIO> certificate(BIO_new_file(certificate_file.c_str(), "r"), BIO_free);
  const std::shared_ptr<BIO> key(BIO_new_file(key_file.c_str(), "r"), BIO_free);
  certificate_ = {certificate ? PEM_read_bio_X509(certificate.get(), nullptr, no_password, nullptr) : nullptr,
                  X509_free};
  key_ = {key ? PEM_read_bio_PrivateKey(key.get(), nullptr, no_password, nullptr) : nullptr, EVP_PKEY_free};
  if (!certificate_) throw TlsError("no certificate can be read from " + certificate_file);
  if (!key_) throw TlsError("no key without a password can be read from " + key_file);
  if (X509_check_private_key(certificate_.get(), key_.get()) != 1)
    throw TlsError(key_file + " is not the key of " + certificate_file);
  if (X509_check_ca(certificate_.get()) == 0)
    throw TlsError(certificate_file + " is no certificate authority");
}

std::string Authority::certificate() const {
  const auto text = owned(BIO_new(BIO_s_mem()));
  require_tls_success(PEM_write_bio_X509(text.get(), certificate_.get()));
  char* start = nullptr;
  const long size = BIO_get_mem_data(text.get(), &start);
  return {start, static_cast<size_t>(size)};
}

std::shared_ptr<SSL_CTX> Authority::make_context(const Host& host) {
  if (!leaf_key_) leaf_key_ = make_key();
  const std::string names = host.is_localhost() ? "DNS:localhost,IP:127.0.0.1,IP:::1"
                                                : (host.address() ? "IP:" : "DNS:") + host.text();
  const Certificate leaf = make_certificate(host.text(), leaf_key_, certificate_.get(), key_, 396,
                                            {{NID_basic_constraints, "critical,CA:FALSE"},
                                             {NID_key_usage, "critical,digitalSignature"},
                                             {NID_ext_key_usage, "serverAuth"},
                                             {NID_subject_alt_name, names},
                                             {NID_subject_key_identifier, "hash"},
                                             {NID_authority_key_identifier, "keyid,issuer"}});
  std::shared_ptr<SSL_CTX> context(require_tls_success(SSL_CTX_new(TLS_server_method())), SSL_CTX_free);
  require_tls_success(SSL_CTX_use_cert_and_key(context.get(), leaf.get(), leaf_key_.get(), nullptr, 1) == 1 &&
                      SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) == 1);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_alpn_select_cb(context.get(), choose_protocol, nullptr);
  return context;
}

std::unique_ptr<TlsSession> Authority::accept_as(const Host& host) {
  constexpr size_t kMaxContexts = 64;
  const std::lock_guard lock(mutex_);
  auto known = contexts_.find(host.text());
  if (known == contexts_.end()) {
    if (contexts_.size() == kMaxContexts) contexts_.clear();
    known = contexts_.emplace(host.text(), make_context(host)).first;
  }
  return std::make_unique<TlsSession>(known->second.get());
}

std::unique_ptr<TlsSession> HostTrust::connect_to(const Host& host) {
  const std::lock_guard lock(mutex_);
  if (!trust_) {
    const TlsTrust trust;
    require_tls_success(
        SSL_CTX_set_alpn_protos(trust.context(), as_bytes(kOwnProtocols), 1 + kOwnProtocols[0]) == 0);
    // As curl does, so that a company's intermediate authority is enough.
    X509_STORE_set_flags(SSL_CTX_get_cert_store(trust.context()), X509_V_FLAG_PARTIAL_CHAIN);
    // One by one, so that a broken one does not take the rest with it.
    for (size_t at = pem_.find("-----BEGIN "); at != npos; at = pem_.find("-----BEGIN ", at + 1)) {
      const auto text = owned(BIO_new_mem_buf(&pem_[at], static_cast<int>(pem_.size() - at)));
      const Certificate authority(PEM_read_bio_X509_AUX(text.get(), nullptr, no_password, nullptr),
                                  X509_free);
      if (authority) X509_STORE_add_cert(SSL_CTX_get_cert_store(trust.context()), authority.get());
    }
    trust_ = trust;
    std::string().swap(pem_);
  }
  return std::make_unique<TlsSession>(*trust_, host);
}

}  // namespace cordon::inspector
