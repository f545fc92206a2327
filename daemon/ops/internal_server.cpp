#include "daemon/ops/internal_server.hpp"

#include "daemon/http1/http1.hpp"
#include "daemon/net/client.hpp"
#include "daemon/ops/internal_pages.hpp"

#include <utility>

namespace troupe {
namespace {

http_settings limits_for_operators() {
  using namespace std::chrono_literals;
  constexpr std::size_t small = 16 << 10;
  http_settings http;
  http.io_threads = 1;
  http.max_connections = 1024;
  http.max_header_bytes = http.max_body_bytes = small;
  http.buffer_bytes = 64 << 20;
  http.header_timeout = http.body_timeout = http.write_timeout = 10s;
  // Longer than Prometheus's default interval between scrapes.
  http.keep_alive_timeout = 75s;
  return http;
}

const http_settings& own_limits() {
  static const auto limits = limits_for_operators();
  return limits;
}

} // namespace

internal_server::internal_server(const settings& config, std::function<snapshot()> observe,
                                 const engine& php, worker_source workers)
    : http_handler{own_limits()}, config_{config}, allowed_{config.internal.allow_ips},
      observe_{std::move(observe)}, debug_{php, std::move(workers)},
      http_{own_limits(), {speak_http1}, [this](const http_request&) -> http_handler& {
              return *this;
            }} {}

void internal_server::handle(std::shared_ptr<http_exchange> call) {
  const auto& request = call->request;
  if (!allowed_.empty() && !allowed_.contains_peer(request.remote_address) &&
      !is_health_path(request.path()))
    return call->respond_status(403);
  if (debug_pages::has(request.path()))
    return debug_.handle(call);
  const auto now = observe_();
  const auto page = find_internal_page(request.path(), request.query, config_, now);
  if (!page)
    call->respond_status(404);
  else if (request.method != "GET" && request.method != "HEAD")
    call->respond({.status = 405, .reason = {}, .headers = {"Allow: GET, HEAD"}}, {});
  else
    call->respond_text(page->status, page->content_type, page->body);
}

} // namespace troupe
