#include "daemon/sites/site_policy.hpp"

#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/header_text.hpp"

namespace troupe {

site_policy::site_policy(const settings& config)
    : routes{config}, rules{config.rules}, handed{config.http},
      proxies{config.http.trusted_proxies},
      forwarded_headers{config.http.forwarded_headers}, pages{config.http.error_pages},
      deny_status{ascii::to_number<std::uint16_t>(config.http.deny_fallback).value_or(404)},
      rate_limit{config.http.rate_limit}, rate_window{config.http.rate_window} {
  const auto& http = config.http;
  if (http.static_max_age)
    cache_control = "Cache-Control: public, max-age=" +
                    std::to_string(*http.static_max_age / std::chrono::seconds{1});
  if (const bool deny = http.frame_options == "deny"; deny || http.frame_options == "sameorigin") {
    frame_options = deny ? "X-Frame-Options: DENY" : "X-Frame-Options: SAMEORIGIN";
    frame_ancestors = deny ? "Content-Security-Policy: frame-ancestors 'none'"
                           : "Content-Security-Policy: frame-ancestors 'self'";
  }
}

void site_policy::restrict_framing(response_head& head) const {
  // Browsers prefer `frame-ancestors`, so ours would overrule a script's X-Frame-Options.
  if (has_header(head, "X-Frame-Options"))
    return;
  head.headers.push_back(frame_options);
  if (!has_header(head, "Content-Security-Policy"))
    head.headers.push_back(frame_ancestors);
}

std::shared_ptr<const certificate> configured_certificate(const settings& site) {
  if (site.http.tls_cert.empty() && site.http.tls_key.empty())
    return nullptr;
  try {
    return std::make_shared<const certificate>(site.http.tls_cert, site.http.tls_key);
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error{site.log_prefix() + failure.what()};
  }
}

} // namespace troupe
