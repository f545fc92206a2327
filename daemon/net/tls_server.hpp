/// The options of TLS, and the choice of a certificate and a protocol for each handshake.
/// Thread: any.
/// Lifetime: outlives the connections that use it.
#pragma once

#include "config/settings.hpp"
#include "daemon/net/certificate.hpp"

#include <functional>
#include <memory>
#include <string_view>

namespace troupe {

class tls_server {
public:
  /// It is given the name that the client asked for, if any. Null ends the handshake.
  using certificate_choice = std::function<std::shared_ptr<const certificate>(std::string_view)>;

  tls_server(const http_settings& config, certificate_choice choose);
  tls_server(const tls_server&) = delete;
  tls_server& operator=(const tls_server&) = delete;
  ~tls_server();

  [[nodiscard]] SSL_CTX* context() const noexcept { return context_; }

private:
  certificate_choice choose_;
  SSL_CTX* context_;
};

} // namespace troupe
