/// A certificate, its key and the protocol's options, as OpenSSL holds them.
/// Thread: any; it is not changed once loaded.
/// Lifetime: a connection keeps the context that it began with, so another can replace it.
#pragma once

#include "config/settings.hpp"

#include <openssl/types.h>

#include <memory>
#include <string>
#include <variant>

namespace troupe {

using tls_context = std::shared_ptr<SSL_CTX>;

/// The context, which is null when TLS is off; or why not, in one line.
[[nodiscard]] std::variant<tls_context, std::string> load_tls_context(const http_settings& config);

} // namespace troupe
