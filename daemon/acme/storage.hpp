/// What ACME keeps under `state_dir`, in `acme/1/AUTHORITY/`. The 1 is the format's version.
///
///     account.key      the account's key, as PEM
///     SITE.pem         a site's key and then its chain, as PEM
///     SITE.attempts    JSON: its `hosts`, the `count` of orders since one succeeded, and the Unix
///                      time before which there is no `next`
///
/// Thread: one at a time. What fails throws `std::exception`.
#pragma once

#include "config/settings.hpp"
#include "daemon/acme/signing_key.hpp"
#include "daemon/net/certificate.hpp"

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>

namespace troupe::acme {

struct attempts {
  unsigned count = 0;
  std::chrono::sys_seconds next{};
};

class storage {
public:
  explicit storage(const settings& config);

  /// It is made the first time.
  [[nodiscard]] signing_key account() const;

  /// Null if there is none that can be read.
  [[nodiscard]] std::shared_ptr<const certificate> certificate_of(const settings& site) const;

  /// It leaves the former one unless this one loads.
  [[nodiscard]] std::shared_ptr<const certificate> keep(const settings& site,
                                                        const std::string& pem) const;

  /// Those for other hosts do not count.
  [[nodiscard]] attempts attempts_of(const settings& site) const;
  void keep(const settings& site, const attempts& made) const;

private:
  [[nodiscard]] std::filesystem::path file_of(const settings& site, const char* extension) const;

  std::filesystem::path directory_;
};

} // namespace troupe::acme
