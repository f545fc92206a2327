#include "daemon/net/certificate.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <system_error>

namespace troupe {
namespace {

/// Left alone, OpenSSL would ask at the terminal.
int no_passphrase(char* /*into*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

std::chrono::sys_seconds time_of(const ASN1_TIME* given) {
  std::tm parts{};
  ASN1_TIME_to_tm(given, &parts);
  return std::chrono::sys_seconds{std::chrono::seconds{timegm(&parts)}};
}

} // namespace

// The first error is the cause; the later ones only say who passed it on.
std::string take_tls_failure() {
  const auto error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error))
    return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "unknown error";
}

certificate::certificate(const std::filesystem::path& chain, const std::filesystem::path& key)
    : holder_{SSL_CTX_new(TLS_server_method()), SSL_CTX_free} {
  if (chain.empty() || key.empty())
    throw std::runtime_error{"TLS needs both http.tls_cert and http.tls_key"};
  if (!holder_)
    throw std::runtime_error{"cannot set up TLS: " + take_tls_failure()};
  ERR_clear_error();
  SSL_CTX_set_default_passwd_cb(holder_.get(), no_passphrase);

  // In this order, a key of another certificate loads, and is caught by the last check.
  if (SSL_CTX_use_PrivateKey_file(holder_.get(), key.c_str(), SSL_FILETYPE_PEM) != 1)
    throw std::runtime_error{
        fmt::format("http.tls_key: cannot read {} as a PEM key with no passphrase: {}", key.c_str(),
                    take_tls_failure())};
  if (SSL_CTX_use_certificate_chain_file(holder_.get(), chain.c_str()) != 1)
    throw std::runtime_error{fmt::format("http.tls_cert: cannot read {} as a PEM certificate: {}",
                                         chain.c_str(), take_tls_failure())};
  if (SSL_CTX_check_private_key(holder_.get()) != 1)
    throw std::runtime_error{fmt::format("http.tls_key: {} is not the key of the certificate in {}",
                                         key.c_str(), chain.c_str())};
}

bool certificate::present_in(SSL* session) const {
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(holder_.get(), static_cast<void*>(&chain));
  // A handshake that starts over asks again, and may be given another.
  SSL_certs_clear(session);
  return SSL_use_cert_and_key(session, SSL_CTX_get0_certificate(holder_.get()),
                              SSL_CTX_get0_privatekey(holder_.get()), chain, /*override=*/1) == 1;
}

bool certificate::covers(const std::string& host) const {
  return X509_check_host(SSL_CTX_get0_certificate(holder_.get()), host.data(), host.size(), 0,
                         nullptr) == 1;
}

std::chrono::sys_seconds certificate::valid_from() const {
  return time_of(X509_get0_notBefore(SSL_CTX_get0_certificate(holder_.get())));
}

std::chrono::sys_seconds certificate::valid_until() const {
  return time_of(X509_get0_notAfter(SSL_CTX_get0_certificate(holder_.get())));
}

} // namespace troupe
