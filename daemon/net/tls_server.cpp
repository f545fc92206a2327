#include "daemon/net/tls_server.hpp"

#include <openssl/ssl.h>

#include <stdexcept>

namespace troupe {
namespace {

int choose_certificate(SSL* session, int* alert, void* choose) {
  const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
  const auto found = (*static_cast<tls_server::certificate_choice*>(choose))(name ? name : "");
  *alert = SSL_AD_UNRECOGNIZED_NAME;
  return found && found->present_in(session) ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

template <bool OffersHttp2>
int choose_protocol(SSL* /*session*/, const unsigned char** chosen, unsigned char* size,
                    const unsigned char* wanted, unsigned wanted_size, void* /*data*/) {
  constexpr std::string_view offered = OffersHttp2 ? "\x02h2\x08http/1.1" : "\x08http/1.1";
  unsigned char* match = nullptr;
  if (SSL_select_next_proto(&match, size, reinterpret_cast<const unsigned char*>(offered.data()),
                            offered.size(), wanted, wanted_size) != OPENSSL_NPN_NEGOTIATED)
    return SSL_TLSEXT_ERR_NOACK;
  *chosen = match;
  return SSL_TLSEXT_ERR_OK;
}

} // namespace

tls_server::tls_server(const http_settings& config, certificate_choice choose)
    : choose_{std::move(choose)}, context_{SSL_CTX_new(TLS_server_method())} {
  if (!context_)
    throw std::runtime_error{"cannot set up TLS: " + take_tls_failure()};
  SSL_CTX_set_min_proto_version(context_,
                                config.tls_min_version == "1.3" ? TLS1_3_VERSION : TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context_, "ECDHE+AESGCM:ECDHE+CHACHA20");
  // Without renegotiation a write never waits for input. HTTP's framing shows a request cut short.
  SSL_CTX_set_options(context_, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context_, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  // Sessions resume by ticket, which costs the server no memory.
  SSL_CTX_set_session_cache_mode(context_, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_tlsext_servername_callback(context_, choose_certificate);
  SSL_CTX_set_tlsext_servername_arg(context_, &choose_);
  SSL_CTX_set_alpn_select_cb(
      context_, config.http2 ? choose_protocol<true> : choose_protocol<false>, nullptr);
}

tls_server::~tls_server() {
  SSL_CTX_free(context_);
}

} // namespace troupe
