#include "daemon/ops/internal_pages.hpp"

#include "config/load.hpp"

#include <doctest/doctest.h>

using namespace troupe;

namespace {

struct with_a_daemon {
  settings config = load_settings({.variables = {{"PHP_WORKERS", "3"},
                                                 {"ASYNC_WORKERS", "2"},
                                                 {"HEADER_TIMEOUT_SECONDS", "1.5"}},
                                   .needs_site = false})
                        .config;
  snapshot now{.sites = {{.config = &config}}};

  [[nodiscard]] internal_page page(std::string_view path) const {
    return find_internal_page(path, "", config, now).value();
  }

  [[nodiscard]] bool shows(std::string_view path, std::string_view text) const {
    return page(path).body.find(text) != std::string::npos;
  }

  [[nodiscard]] std::vector<int> probes() const {
    return {page("/healthz").status, page("/startupz").status, page("/readyz").status,
            page("/health").status};
  }
};

} // namespace

TEST_CASE_FIXTURE(with_a_daemon, "the probes follow the workers and the drain, but not the load") {
  CHECK(probes() == std::vector{200, 503, 503, 503});
  CHECK(shows("/health", R"("status":"degraded")"));

  now.sites.front().runtime.requests = {
      .workers = 3, .busy = 3, .queue_depth = config.php.queue_capacity};
  CHECK(probes() == std::vector{200, 200, 200, 200});

  now.draining = true;
  CHECK(probes() == std::vector{200, 200, 503, 200});
}

TEST_CASE_FIXTURE(with_a_daemon, "/config gives each setting in its variable's unit, and no ini") {
  config.php.ini = {{"mysqli.default_pw", "hunter2"}};
  config.http.document_root = "/caf\xe9";
  CHECK(shows("/config", R"("php_workers":"3",)"));
  CHECK(shows("/config", R"("async_in_flight_cap":512,)"));
  CHECK(shows("/config", R"("drain_timeout_seconds":25,)"));
  CHECK(shows("/config", R"("header_timeout_seconds":1.5,)"));
  CHECK(shows("/config", R"("queue_wait_timeout_ms":10000,)"));
  CHECK(shows("/config", R"("entry_file":null,)"));
  CHECK(shows("/config", "\"document_root\":\"/caf\ufffd\","));
  CHECK(!shows("/config", "hunter2"));
}

TEST_CASE_FIXTURE(with_a_daemon, "/metrics gives labels, differences and cumulative buckets") {
  now.http.requests_by_method[1] = 7;
  now.http.response_bytes = 123'456'789'012;
  now.http.duration_buckets[0] = 2;
  now.http.duration_buckets[1] = 3;
  now.http.duration_buckets.back() = 1;
  now.sites.front().runtime.requests = {.workers = 3, .busy = 1, .queue_depth = 96};
  CHECK(shows("/metrics", "\noxphp_requests_by_method_total{method=\"POST\"} 7\n"));
  CHECK(shows("/metrics", "\noxphp_response_bytes_total 123456789012\n"));
  CHECK(shows("/metrics", "\noxphp_request_duration_us_bucket{le=\"500\"} 5\n"));
  CHECK(shows("/metrics", "\noxphp_request_duration_us_bucket{le=\"1000000\"} 5\n"));
  CHECK(shows("/metrics", "\noxphp_request_duration_us_bucket{le=\"+Inf\"} 6\n"));
  CHECK(shows("/metrics", "\noxphp_request_duration_us_count 6\n"));
  CHECK(shows("/metrics", "\noxphp_workers_idle 2\n"));
  CHECK(shows("/metrics", "\noxphp_admission_slots_available 4000\n"));
}
