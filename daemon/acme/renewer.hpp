/// Keeps the sites that have `http.acme` supplied with certificates, on a thread of its own.
/// Thread: `answer_to` on any; the rest on the main one.
/// Lifetime: the settings and the sites' holdings outlive it.
#pragma once

#include "daemon/acme/storage.hpp"

#include <atomic>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace troupe::acme {

/// What one site has.
struct holding {
  certificate_slot current;
  std::atomic<std::uint64_t> failures = 0;
};

class renewer {
public:
  /// Throws `std::exception` if the state directory cannot be used.
  explicit renewer(const settings& config);

  /// Before `start`. It gives the site the certificate that is stored for it.
  void add(const settings& site, holding& its);

  /// Only one server at a time may be between these two.
  void start();
  void stop() { thread_ = {}; }

  /// The text that proves the account's hold on a host; or nothing, if `path` is no challenge.
  /// It depends on the account alone, so during a reload either server can give it.
  [[nodiscard]] std::optional<std::string> answer_to(std::string_view path) const;

private:
  struct subject {
    const settings* site;
    holding* its;
    attempts tried{};

    [[nodiscard]] std::chrono::sys_seconds due() const;
  };

  void run(const std::stop_token& stop);
  void renew(subject& one, const std::stop_token& stop);

  const acme_settings& authority_;
  storage stored_;
  signing_key account_ = stored_.account();
  std::string thumbprint_;
  std::vector<subject> subjects_;
  std::jthread thread_;
};

} // namespace troupe::acme
