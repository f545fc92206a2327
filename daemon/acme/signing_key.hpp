/// A P-256 key: an ACME account's, or a certificate's. What fails throws `std::runtime_error`.
/// Thread: any.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::acme {

class signing_key {
public:
  static signing_key generate();
  static signing_key from_pem(std::string_view text);

  [[nodiscard]] std::string pem() const;

  /// The public half as JSON, in the form that RFC 7638 takes a thumbprint of.
  [[nodiscard]] std::string jwk() const;

  /// ES256, in base64url.
  [[nodiscard]] std::string sign(std::string_view text) const;

  /// A request for a certificate with this key, in base64url.
  [[nodiscard]] std::string request_for(const std::vector<std::string>& hosts) const;

private:
  explicit signing_key(EVP_PKEY* key);

  std::shared_ptr<EVP_PKEY> key_;
};

} // namespace troupe::acme
