#include "daemon/net/tls_context.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <system_error>

namespace troupe {

namespace {

/// OpenSSL's first error is the cause; the later ones only say who passed it on.
std::string take_cause() {
  const auto error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error))
    return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "unknown error";
}

/// Left alone, OpenSSL would ask at the terminal.
int no_passphrase(char* /*into*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

} // namespace

std::variant<tls_context, std::string> load_tls_context(const http_settings& config) {
  const auto* cert = config.tls_cert.c_str();
  const auto* key = config.tls_key.c_str();
  if (config.tls_cert.empty() != config.tls_key.empty())
    return "TLS needs both http.tls_cert and http.tls_key";
  if (config.tls_cert.empty())
    return tls_context{};

  ERR_clear_error();
  tls_context context{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  auto* raw = context.get();
  if (raw == nullptr)
    return "cannot set up TLS: " + take_cause();

  SSL_CTX_set_min_proto_version(raw,
                                config.tls_min_version == "1.3" ? TLS1_3_VERSION : TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(raw, "ECDHE+AESGCM:ECDHE+CHACHA20");
  // Without renegotiation a write never waits for input. HTTP's framing shows a request cut short.
  SSL_CTX_set_options(raw, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(raw, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  // Sessions resume by ticket, which costs the server no memory.
  SSL_CTX_set_session_cache_mode(raw, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_default_passwd_cb(raw, no_passphrase);

  // In this order, a key of another certificate loads, and is caught by the last check.
  if (SSL_CTX_use_PrivateKey_file(raw, key, SSL_FILETYPE_PEM) != 1)
    return fmt::format("http.tls_key: cannot read {} as a PEM key with no passphrase: {}", key,
                       take_cause());
  if (SSL_CTX_use_certificate_chain_file(raw, cert) != 1)
    return fmt::format("http.tls_cert: cannot read {} as a PEM certificate: {}", cert,
                       take_cause());
  if (SSL_CTX_check_private_key(raw) != 1)
    return fmt::format("http.tls_key: {} is not the key of the certificate in {}", key, cert);
  return context;
}

} // namespace troupe
