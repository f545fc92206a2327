/// All that the settings and the disk decide about the site, in one object.
/// Thread: any; not changed once made.
/// Lifetime: the settings outlive it.
#pragma once

#include "config/network.hpp"
#include "config/settings.hpp"
#include "daemon/files/handed_files.hpp"
#include "daemon/files/router.hpp"
#include "daemon/net/certificate.hpp"
#include "daemon/rules/rule_set.hpp"
#include "daemon/sites/error_pages.hpp"

namespace troupe {

struct site_policy {
  /// Resolves the document root's links, and reads the error pages and the rules. Throws if it
  /// cannot.
  explicit site_policy(const settings& config);

  /// Adds the headers that say who may frame a page, unless the script has.
  void restrict_framing(response_head& head) const;

  router routes;
  rule_set rules;
  handed_files handed;
  network_set proxies;
  std::vector<std::string> forwarded_headers;
  error_pages pages;
  /// For what is denied, where no script answers in its place.
  int deny_status;
  std::size_t rate_limit;
  std::chrono::milliseconds rate_window;
  /// Whole header lines, or empty.
  std::string cache_control;
  std::string frame_options;
  std::string frame_ancestors;
};

/// That of `http.tls_cert`, or null. Throws `std::runtime_error`.
[[nodiscard]] std::shared_ptr<const certificate> configured_certificate(const settings& site);

} // namespace troupe
