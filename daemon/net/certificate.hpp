/// A certificate, its chain and its key, as OpenSSL holds them.
/// Thread: any; it is not changed once loaded.
#pragma once

#include <openssl/types.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <memory>
#include <string>

namespace troupe {

class certificate {
public:
  /// Both are PEM files, or the same one. Throws `std::runtime_error`, naming the file.
  certificate(const std::filesystem::path& chain, const std::filesystem::path& key);

  [[nodiscard]] bool present_in(SSL* session) const;
  [[nodiscard]] bool covers(const std::string& host) const;
  [[nodiscard]] std::chrono::sys_seconds valid_from() const;
  [[nodiscard]] std::chrono::sys_seconds valid_until() const;

private:
  std::shared_ptr<SSL_CTX> holder_;
};

/// A site's present certificate, or null. A renewal replaces it while clients connect.
using certificate_slot = std::atomic<std::shared_ptr<const certificate>>;

/// Why OpenSSL's last call on this thread failed.
[[nodiscard]] std::string take_tls_failure();

} // namespace troupe
