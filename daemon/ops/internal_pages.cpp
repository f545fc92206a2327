#include "daemon/ops/internal_pages.hpp"

#include "actors/registry/registry.hpp"
#include "actors/remote/store.hpp"
#include "config/table.hpp"
#include "config/text.hpp"
#include "daemon/ops/metrics.hpp"
#include "daemon/ops/shared_pages.hpp"

#include <nlohmann/json.hpp>

namespace troupe {
namespace {

using nlohmann::json;

int status_for(bool passing) {
  return passing ? 200 : 503;
}

internal_page probe(const char* name, bool passing) {
  return {status_for(passing), "text/plain; charset=utf-8", name};
}

internal_page json_page(int status, const json& body) {
  // A path need not be UTF-8.
  return {status, "application/json", body.dump(-1, ' ', false, json::error_handler_t::replace)};
}

// A store that is away leaves the status at 200, or every daemon would leave its balancer at once.
internal_page health(const snapshot& now) {
  auto plugins = json::object();
  if (now.shared)
    for (const auto& store : now.shared->stores())
      plugins["store:" + store->name()] = store->is_up() ? "ok" : "degraded";
  return json_page(status_for(now.is_healthy()),
                   {{"status", now.is_healthy() ? "ok" : "degraded"},
                    {"uptime_secs", now.uptime.count()},
                    {"total_requests", now.http.requests},
                    {"active_connections", now.http.active_connections},
                    {"executor_healthy", now.is_healthy()},
                    {"pool_stalled", now.is_stalled()},
                    {"plugins", plugins}});
}

internal_page resolved_settings(settings config) {
  json body{{"async_in_flight_cap", config.async.in_flight_cap()}, {"executor_type", "sapi"}};
  body["entry_only"] = config.http.document_root.empty();
  body["tls_enabled"] = !config.http.tls_cert.empty();
  auto& stores = body["shared_stores"] = json::array();
  for (const auto& store : config.shared.stores)
    stores.push_back({{"match", store.match}, {"url", store.url}, {"prefix", store.prefix}});
  for (const auto& row : settings_table(config))
    if (row.type.report)
      body[lower_case(row.variable)] =
          std::visit([](const auto& value) { return json(value); }, row.type.report());
  return json_page(200, body);
}

} // namespace

bool is_health_path(std::string_view uri) {
  const auto path = uri.substr(0, uri.find('?'));
  return path == "/health" || path.starts_with("/health/") || path == "/healthz" ||
         path == "/readyz" || path == "/startupz";
}

std::optional<internal_page> find_internal_page(std::string_view uri, const settings& config,
                                                const snapshot& now) {
  const auto path = uri.substr(0, uri.find('?'));
  const bool has_workers = now.runtime.requests.workers > 0;
  if (path == "/health/liveness" || path == "/healthz")
    return probe("liveness", !now.is_stalled());
  if (path == "/health/startup" || path == "/startupz")
    return probe("startup", has_workers);
  if (path == "/health/readiness" || path == "/readyz")
    return probe("readiness", now.is_healthy() && !now.draining);
  if (path == "/health")
    return health(now);
  if (path == "/metrics")
    return internal_page{200, "text/plain; version=0.0.4; charset=utf-8",
                         render_metrics(config, now)};
  if (path == "/config")
    return resolved_settings(config);
  if (constexpr std::string_view prefix = "/__ox_shared/";
      path.starts_with(prefix) && now.shared && config.shared.introspection) {
    json body;
    const auto query = uri.substr(std::min(path.size() + 1, uri.size()));
    const int status =
        find_shared_page(path.substr(prefix.size()), query, config.shared, *now.shared, body);
    return json_page(status, body);
  }
  return std::nullopt;
}

} // namespace troupe
