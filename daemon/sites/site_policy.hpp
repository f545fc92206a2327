/// All that the settings and the disk decide about the site, in one object.
/// Thread: any; not changed once made. It refers to nothing, so a new one can take its place.
#pragma once

#include "config/network.hpp"
#include "config/settings.hpp"
#include "daemon/sites/error_pages.hpp"
#include "daemon/sites/router.hpp"

namespace troupe {

struct site_policy {
  /// Resolves the document root's links, and reads the error pages. Throws if it cannot.
  explicit site_policy(const settings& config);

  /// Adds the headers that say who may frame a page, unless the script has.
  void restrict_framing(response_head& head) const;

  router routes;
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
  /// The access log takes this status and those above.
  int least_logged_status = std::numeric_limits<int>::max();
};

} // namespace troupe
