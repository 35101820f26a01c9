#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "sandbox/net/tls.hpp"

struct evp_pkey_st;
struct x509_st;

namespace cordon::inspector {

/// The certificate authority that the command trusts. Its key exists only in this object. Any thread may use
/// it. The methods throw a TlsError.
class Authority {
 public:
  Authority();
  /// Signs with the user's own authority from now on.
  void load(const std::string& certificate_file, const std::string& key_file);
  /// As PEM.
  std::string certificate() const;

  /// A session that shows the client a certificate for `host`.
  std::unique_ptr<TlsSession> accept_as(const Host& host);

 private:
  std::shared_ptr<ssl_ctx_st> make_context(const Host& host);

  std::shared_ptr<evp_pkey_st> key_;
  std::shared_ptr<x509_st> certificate_;
  std::mutex mutex_;
  std::shared_ptr<evp_pkey_st> leaf_key_;
  std::map<std::string, std::shared_ptr<ssl_ctx_st>> contexts_;
};

/// The authorities that may vouch for a host. They are parsed at the first connection, since that takes
/// longer than a whole launch. Any thread may use it.
class HostTrust {
 public:
  explicit HostTrust(std::string pem) : pem_(std::move(pem)) {}
  /// Throws a TlsError.
  std::unique_ptr<TlsSession> connect_to(const Host& host);

 private:
  std::mutex mutex_;
  std::string pem_;
  std::optional<TlsTrust> trust_;
};

}  // namespace cordon::inspector
