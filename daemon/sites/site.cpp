#include "daemon/sites/site.hpp"

#include "actors/supervisor/runtime.hpp"
#include "daemon/sites/access_log.hpp"
#include "daemon/sites/forwarded.hpp"
#include "daemon/sites/static_file.hpp"
#include "daemon/syntax/url_path.hpp"

#include <utility>

namespace troupe {
namespace {

void redirect(http_exchange& call, std::string_view path) {
  const auto& request = call.request;
  // After a 301, a client would repeat a POST as a GET.
  call.respond_status(
      request.method == "GET" || request.method == "HEAD" ? 301 : 308,
      {"Location: " + encode_path(path) + (request.query.empty() ? "" : "?") + request.query});
}

} // namespace

site::site(const settings& config, runtime& workers) : policy_{config}, workers_{workers} {}

bool site::admit(http_exchange& call) {
  if (!policy_.proxies.empty())
    apply_forwarding(call.request, policy_.proxies, policy_.forwarded_headers);
  return policy_.rate_limit == 0 || !reject(call);
}

void site::handle(std::shared_ptr<http_exchange> call) {
  auto& request = call->request;
  auto found = policy_.routes.resolve(request.path());
  if (!found.denied_by.empty()) {
    denied_.add();
    request.variables = {{"OXPHP_DENIED_PATH", std::move(found.denied_path)},
                         {"OXPHP_DENIED_PATTERN", std::move(found.denied_by)}};
  }

  switch (found.what) {
  case route::action::bad_request:
    return call->respond_status(400);
  case route::action::not_found:
    return call->respond_status(404);
  case route::action::deny:
    return call->respond_status(policy_.deny_status);
  case route::action::redirect:
    return redirect(*call, found.name);
  case route::action::send_file:
    return send_static_file(*call, found, policy_.cache_control);
  case route::action::run_script:
    request.document_root = policy_.routes.root();
    request.script_filename = std::move(found.filename);
    request.script_name = std::move(found.name);
    request.path_info = std::move(found.path_info);
    return workers_.submit(std::move(call));
  }
}

bool site::reject(http_exchange& call) {
  const std::string_view peer = call.request.remote_address;
  const auto client = parse_ip(peer.substr(0, peer.find('%')));
  if (!client)
    return false;
  const auto wait =
      rates_.count(*client, policy_.rate_limit, policy_.rate_window, rate_limiter::clock::now());
  if (!wait)
    return false;
  rate_limited_.add();
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(*wait).count();
  call.respond_status(429, {"Retry-After: " + std::to_string(seconds)});
  return true;
}

void site::amend(const http_exchange& call, response_head& head, spool* body) {
  // PHP drops the output for HEAD, so there an empty body says nothing.
  if (head.status >= 400 && body &&
      (call.has_status_page || (body->size() == 0 && call.request.method != "HEAD")))
    policy_.pages.apply(head, *body);
  if (!policy_.frame_options.empty())
    policy_.restrict_framing(head);
}

void site::finished(const http_request& request, const request_outcome& outcome) {
  if (outcome.status >= policy_.least_logged_status)
    log_access(request, outcome);
}

void site::abandon(const std::shared_ptr<http_exchange>& call) {
  workers_.withdraw(call);
}

} // namespace troupe
