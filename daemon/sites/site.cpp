#include "daemon/sites/site.hpp"

#include "actors/requests/handshake.hpp"
#include "actors/requests/socket_doors.hpp"
#include "actors/supervisor/runtime.hpp"
#include "daemon/files/static_file.hpp"
#include "daemon/pusher/pusher.hpp"
#include "daemon/rules/doorkeeper.hpp"
#include "daemon/sites/access_log.hpp"
#include "daemon/sites/forwarded.hpp"
#include "daemon/sites/request_trace.hpp"
#include "daemon/syntax/header_text.hpp"
#include "daemon/syntax/url_path.hpp"
#include "daemon/websocket/event_stream.hpp"
#include "daemon/websocket/php_socket.hpp"

#include <utility>

namespace troupe {
namespace {

constexpr auto plain_text = "text/plain; charset=utf-8";

bool only_reads(const http_request& request) {
  return request.method == "GET" || request.method == "HEAD";
}

// After a 301, a client would repeat a POST as a GET.
void redirect_for_good(http_exchange& call, const std::string& location) {
  call.respond_status(only_reads(call.request) ? 301 : 308, {"Location: " + location});
}

/// A missing asset must not be kept for a year, nor its error page be taken for the asset.
bool suits_error(const exchange_event& answer, const std::string& name, const std::string& value) {
  if (has_token("cache-control,expires", name))
    return value.empty() || has_token(value, "no-store") || has_token(value, "no-cache");
  return !answer.is_status_page ||
         !has_token("content-type,content-encoding,content-disposition", name);
}

void set_headers(exchange_event& answer, const named_texts& wanted) {
  auto& head = answer.head;
  for (const auto& [name, value] : wanted) {
    if (head.status >= 400 && !suits_error(answer, name, value))
      continue;
    if (value.empty() || !has_token("set-cookie", name))
      remove_header(head, name);
    if (!value.empty())
      head.headers.push_back(std::string{name}.append(": ").append(value));
  }
}

} // namespace

site::site(const settings& config, runtime& workers)
    : http_handler{config.http}, config_{config}, policy_{config}, workers_{workers},
      tracer_{workers.tracer()}, doorkeeper_{policy_.rules.has_passwords()
                                                 ? std::make_unique<doorkeeper>()
                                                 : nullptr},
      pusher_{config.pusher.key.empty()
                  ? nullptr
                  : std::make_unique<pusher::application>(config, workers.hub())} {}

site::~site() = default;

void site::load_certificate() {
  if (auto loaded = configured_certificate(config_))
    certificates_.current = std::move(loaded);
}

void site::use_acme(acme::renewer& renewer) {
  renewer.add(config_, certificates_);
  renewer_ = &renewer;
}

void site::start() {
  if (pusher_)
    pusher_->start();
}

bool site::admit(http_exchange& call) {
  const bool came_in_clear = !call.request.secure;
  if (!policy_.proxies.empty())
    apply_forwarding(call.request, policy_.proxies, policy_.forwarded_headers);
  if (tracer_.is_on())
    begin_trace(tracer_, call.request);
  // An authority asks from several places at once, so no rate limit may come before its answer.
  if (came_in_clear && limits().has_certificate() && insist_on_https(call))
    return false;
  return policy_.rate_limit == 0 || !limit_rate(call);
}

bool site::limit_rate(http_exchange& call) {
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

bool site::insist_on_https(http_exchange& call) const {
  const auto& request = call.request;
  if (const auto proof = renewer_ ? renewer_->answer_to(request.path()) : std::nullopt) {
    call.respond_text(200, plain_text, *proof);
    return true;
  }
  if (request.secure || !limits().https_only)
    return false;
  // A client of port 80 may have come through a mapping, which then has 443 too.
  const auto port =
      request.port == 80 || https_port_ == 443 ? "" : ':' + std::to_string(https_port_);
  if (request.host.empty())
    call.respond_status(400);
  else
    redirect_for_good(call, "https://" + request.host + port + request.uri);
  return true;
}

void site::handle(std::shared_ptr<http_exchange> call) {
  if (policy_.rules.empty()) {
    if (divert(call))
      return;
    auto found = policy_.routes.resolve(call->request.path());
    return serve(std::move(call), std::move(found));
  }
  auto decided = policy_.rules.apply(call->request, policy_.routes);
  std::vector<const rule*> guards;
  for (const auto* each : decided.matched) {
    if (!each->given.headers.empty())
      call->headers_to_set.push_back(&each->given.headers);
    if (each->users)
      guards.push_back(each);
  }
  if (guards.empty())
    return obey(std::move(call), std::move(decided));
  doorkeeper_->admit(call, std::move(guards), [this, call, decided = std::move(decided)] {
    if (!call->client_gone)
      obey(call, decided);
  });
}

bool site::divert(const std::shared_ptr<http_exchange>& call) {
  if (pusher_ && pusher_->handle(call))
    return true;
  const auto& doors = workers_.doors();
  const auto door = doors.is_empty() ? nullptr : doors.find(call->request.path());
  // One that is for every path leaves the site its pages.
  if (!door || (door->is_for_every_path() && !asks_for_websocket(call->request)))
    return false;
  door->put(call);
  return true;
}

void site::obey(std::shared_ptr<http_exchange> call, ruling decided) {
  if (decided.is_malformed)
    return call->respond_status(400);
  if (const auto* last = decided.answering(); last && last->given.proxy.empty()) {
    const auto& given = last->given;
    if (given.respond)
      return call->respond_text(static_cast<int>(given.status), plain_text, *given.respond);
    if (given.deny == 0)
      return call->respond_status(static_cast<int>(given.status),
                                  {"Location: " + decided.location});
    denied_.add();
    return call->respond_status(static_cast<int>(given.deny));
  }

  if (!decided.answering() && divert(call))
    return;
  auto found = decided.destination(call->request, policy_.routes);
  if (const auto* last = decided.answering(); last && found.denied_by.empty())
    return pass_upstream(std::move(call), last->server, std::move(decided.location));
  call->request.query = std::move(decided.query);
  serve(std::move(call), std::move(found));
}

void site::serve(std::shared_ptr<http_exchange> call, route found) {
  auto& request = call->request;
  if (!found.denied_by.empty()) {
    denied_.add();
    request.variables.push_back({"OXPHP_DENIED_PATH", std::move(found.denied_path)});
    request.variables.push_back({"OXPHP_DENIED_PATTERN", std::move(found.denied_by)});
  }

  switch (found.what) {
  case route::action::bad_request:
    return call->respond_status(400);
  case route::action::not_found:
    return call->respond_status(404);
  case route::action::deny:
    return call->respond_status(policy_.deny_status);
  case route::action::redirect:
    return redirect_for_good(*call, encode_path(found.name) + (request.query.empty() ? "" : "?") +
                                        request.query);
  case route::action::send_file:
    if (!only_reads(request))
      return call->respond_status(405, {"Allow: GET, HEAD"});
    return call->send(answer_with_file(request, found.filename, found.name,
                                       {.cache_control = policy_.cache_control,
                                        .precompressed = limits().precompressed,
                                        .seen = found.version}));
  case route::action::run_script:
    request.document_root = policy_.routes.root();
    request.script_filename = std::move(found.filename);
    request.script_name = std::move(found.name);
    request.path_info = std::move(found.path_info);
    return workers_.submit(std::move(call));
  }
}

void site::amend(const http_exchange& call, exchange_event& answer) {
  policy_.handed.apply(call.request, answer);
  // PHP drops the output for HEAD, so there an empty body says nothing.
  if (answer.head.status >= 400 && answer.what == exchange_event::kind::whole &&
      !answer.body.file.file &&
      (answer.is_status_page || (answer.body.size() == 0 && call.request.method != "HEAD")))
    policy_.pages.apply(answer.head, answer.body.bytes);
  for (const auto* each : call.headers_to_set)
    set_headers(answer, *each);
  if (!policy_.frame_options.empty())
    policy_.restrict_framing(answer.head);
  if (call.request.trace)
    add_trace_headers(call.request, answer.head);
}

void site::follow_topics(const std::shared_ptr<http_exchange>& call,
                         const std::vector<std::string>& names) {
  stream_topics(call, config_, workers_.hub(), names);
}

void site::open_socket(http_exchange& call, socket_options options,
                       reply<std::shared_ptr<web_socket>> opened) {
  open_socket_for_php(call, config_, workers_.hub(), std::move(options), std::move(opened));
}

void site::finished(const http_request& request, const request_outcome& outcome) {
  responses_[outcome.status / 100 - 1].add();
  log_access(limits(), request, outcome);
  if (request.trace)
    end_trace(tracer_, request, outcome);
}

void site::abandon(const std::shared_ptr<http_exchange>& call) {
  workers_.withdraw(call);
}

site_stats site::stats() const noexcept {
  site_stats now{.rate_limited = rate_limited_.get(), .denied = denied_.get()};
  std::ranges::transform(responses_, now.responses_by_status.begin(), &spread_counter::get);
  return now;
}

} // namespace troupe
