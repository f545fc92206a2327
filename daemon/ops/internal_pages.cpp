#include "daemon/ops/internal_pages.hpp"

#include "actors/registry/registry.hpp"
#include "actors/remote/store.hpp"
#include "config/table.hpp"
#include "daemon/ops/metrics.hpp"
#include "daemon/ops/shared_pages.hpp"
#include "daemon/syntax/query.hpp"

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
  for (const auto& site : now.sites) {
    const auto& name = site.config->name;
    if (!name.empty())
      plugins["site:" + name] = site.is_healthy() ? "ok" : "degraded";
    if (site.shared)
      for (const auto& store : site.shared->stores())
        plugins["store:" + (name.empty() ? "" : name + ':') + store->name()] =
            store->is_up() ? "ok" : "degraded";
  }
  return json_page(status_for(now.is_healthy()),
                   {{"status", now.is_healthy() ? "ok" : "degraded"},
                    {"uptime_secs", now.uptime.count()},
                    {"total_requests", now.http.requests},
                    {"active_connections", now.http.active_connections},
                    {"executor_healthy", now.is_healthy()},
                    {"pool_stalled", now.is_stalled()},
                    {"plugins", plugins}});
}

json resolved_settings(settings config) {
  json body{{"async_in_flight_cap", config.async.in_flight_cap()}, {"executor_type", "sapi"}};
  body["entry_only"] = config.http.document_root.empty();
  body["tls_enabled"] = std::ranges::any_of(
      config.served(), [](const settings& each) { return each.http.has_certificate(); });
  if (config.sites.empty())
    body["hosts"] = config.hosts;
  for (const auto& site : config.sites)
    body["sites"][site.name] = resolved_settings(site);
  auto& stores = body["shared_stores"] = json::array();
  for (const auto& store : config.shared.stores)
    stores.push_back({{"match", store.match}, {"url", store.url}, {"prefix", store.prefix}});
  for (const auto& row : settings_table(config))
    if (row.type.report && !row.variable.empty())
      body[lower_case(row.variable)] =
          std::visit([](const auto& value) { return json(value); }, row.type.report());
  return body;
}

/// With `sites`, the query says whose.
std::optional<internal_page> shared_page(std::string_view page, std::string_view query,
                                         const snapshot& now) {
  const auto wanted = find_parameter(query, "site").value_or("");
  const auto site = std::ranges::find(
      now.sites, wanted, [](const auto& each) -> std::string_view { return each.config->name; });
  if (site == now.sites.end())
    return json_page(400, {{"error", "?site= must name a site"}});
  if (!site->shared || !site->config->shared.introspection)
    return std::nullopt;
  json body;
  const int status = find_shared_page(page, query, site->config->shared, *site->shared, body);
  return json_page(status, body);
}

} // namespace

bool is_health_path(std::string_view path) {
  return path == "/health" || path.starts_with("/health/") || path == "/healthz" ||
         path == "/readyz" || path == "/startupz";
}

std::optional<internal_page> find_internal_page(std::string_view path, std::string_view query,
                                                const settings& config, const snapshot& now) {
  if (path == "/health/liveness" || path == "/healthz")
    return probe("liveness", !now.is_stalled());
  if (path == "/health/startup" || path == "/startupz")
    return probe("startup", now.has_workers());
  if (path == "/health/readiness" || path == "/readyz")
    return probe("readiness", now.is_healthy() && !now.draining);
  if (path == "/health")
    return health(now);
  if (path == "/metrics")
    return internal_page{200, "text/plain; version=0.0.4; charset=utf-8", render_metrics(now)};
  if (path == "/config")
    return json_page(200, resolved_settings(config));
  if (constexpr std::string_view prefix = "/__ox_shared/"; path.starts_with(prefix))
    return shared_page(path.substr(prefix.size()), query, now);
  return std::nullopt;
}

} // namespace troupe
