/// One order for a certificate, by RFC 8555, with the HTTP challenge.
/// Thread: any that may block.
#pragma once

#include "config/settings.hpp"
#include "daemon/acme/signing_key.hpp"

#include <chrono>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

namespace troupe::acme {

/// The authority has said no.
struct refused : std::runtime_error {
  refused(const std::string& why, std::chrono::seconds wait)
      : runtime_error{why}, retry_after{wait} {}

  std::chrono::seconds retry_after;
};

/// Returns the new key and its chain, as PEM. Throws `std::exception` on a failure, or on `stop`.
[[nodiscard]] std::string order_certificate(const acme_settings& authority,
                                            const signing_key& account,
                                            const std::vector<std::string>& hosts,
                                            const std::stop_token& stop);

/// Returns early on `stop`.
void pause(std::chrono::milliseconds time, const std::stop_token& stop);

} // namespace troupe::acme
