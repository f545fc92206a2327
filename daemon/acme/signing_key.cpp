#include "daemon/acme/signing_key.hpp"

#include "config/text.hpp"
#include "daemon/net/certificate.hpp"
#include "daemon/syntax/digests.hpp"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>
#include <stdexcept>

namespace troupe::acme {
namespace {

constexpr std::size_t number_bytes = 32;

void require(bool succeeded) {
  if (!succeeded)
    throw std::runtime_error{"cannot use a P-256 key: " + take_tls_failure()};
}

template <class T, class Free>
std::unique_ptr<T, Free> own(T* made, Free free) {
  require(made != nullptr);
  return {made, free};
}

std::string padded(const BIGNUM* number) {
  std::string bytes(number_bytes, '\0');
  require(BN_bn2binpad(number, reinterpret_cast<unsigned char*>(bytes.data()), number_bytes) > 0);
  return bytes;
}

std::string contents_of(BIO* memory) {
  char* bytes = nullptr;
  const auto size = BIO_get_mem_data(memory, &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

} // namespace

signing_key::signing_key(EVP_PKEY* key) : key_{own(key, EVP_PKEY_free)} {}

signing_key signing_key::generate() {
  return signing_key{EVP_EC_gen("P-256")};
}

signing_key signing_key::from_pem(std::string_view text) {
  const auto source = own(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  std::string no_passphrase;
  return signing_key{PEM_read_bio_PrivateKey(source.get(), nullptr, nullptr, no_passphrase.data())};
}

std::string signing_key::pem() const {
  const auto sink = own(BIO_new(BIO_s_mem()), BIO_free);
  require(PEM_write_bio_PrivateKey(sink.get(), key_.get(), nullptr, nullptr, 0, nullptr, nullptr) ==
          1);
  return contents_of(sink.get());
}

std::string signing_key::jwk() const {
  const auto coordinate = [this](const char* name) {
    BIGNUM* number = nullptr;
    EVP_PKEY_get_bn_param(key_.get(), name, &number);
    return to_base64url(padded(own(number, BN_free).get()));
  };
  return R"({"crv":"P-256","kty":"EC","x":")" + coordinate(OSSL_PKEY_PARAM_EC_PUB_X) +
         R"(","y":")" + coordinate(OSSL_PKEY_PARAM_EC_PUB_Y) + R"("})";
}

// OpenSSL gives DER, and JWS wants the two numbers side by side.
std::string signing_key::sign(std::string_view text) const {
  const auto signer = own(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::array<unsigned char, 4 * number_bytes> der{};
  auto size = der.size();
  require(EVP_DigestSignInit(signer.get(), nullptr, EVP_sha256(), nullptr, key_.get()) == 1 &&
          EVP_DigestSign(signer.get(), der.data(), &size,
                         reinterpret_cast<const unsigned char*>(text.data()), text.size()) == 1);
  const auto* start = der.data();
  const auto parts = own(d2i_ECDSA_SIG(nullptr, &start, static_cast<long>(size)), ECDSA_SIG_free);
  return to_base64url(padded(ECDSA_SIG_get0_r(parts.get())) +
                      padded(ECDSA_SIG_get0_s(parts.get())));
}

std::string signing_key::request_for(const std::vector<std::string>& hosts) const {
  const auto names = own(X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name,
                                             ("critical,DNS:" + joined(hosts, ",DNS:")).c_str()),
                         X509_EXTENSION_free);
  const auto extensions =
      own(sk_X509_EXTENSION_new_null(), [](auto* list) { sk_X509_EXTENSION_free(list); });
  const auto request = own(X509_REQ_new(), X509_REQ_free);
  const auto sink = own(BIO_new(BIO_s_mem()), BIO_free);
  require(sk_X509_EXTENSION_push(extensions.get(), names.get()) > 0 &&
          X509_REQ_add_extensions(request.get(), extensions.get()) == 1 &&
          X509_REQ_set_pubkey(request.get(), key_.get()) == 1 &&
          X509_REQ_sign(request.get(), key_.get(), EVP_sha256()) > 0 &&
          i2d_X509_REQ_bio(sink.get(), request.get()) == 1);
  return to_base64url(contents_of(sink.get()));
}

} // namespace troupe::acme
