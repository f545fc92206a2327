#include "daemon/sites/request_trace.hpp"

#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/header_text.hpp"

namespace troupe {
namespace {

using tracing::in_hex;

/// Two `traceparent`s are as good as none.
tracing::trace_context caller_of(const http_request& request) {
  std::string parent;
  std::string state;
  for (const auto& [name, value] : request.headers) {
    if (ascii::equal_ignoring_case(name, "traceparent"))
      parent.append(parent.empty() ? "" : ",").append(value);
    else if (ascii::equal_ignoring_case(name, "tracestate"))
      state.append(state.empty() ? "" : ",").append(value);
  }
  return tracing::trace_context::parse(parent, state);
}

/// A client may invent methods, and a span's name must be one of few.
std::string name_of(const tracing::span& own, const std::string& method) {
  auto name = has_token("get,head,post,put,patch,delete,options", method) ? method : "HTTP";
  const auto route = std::ranges::find(own.attributes, "http.route", &tracing::attribute::name);
  if (route != own.attributes.end())
    name.append(" ").append(std::get<std::string>(route->value));
  return name;
}

} // namespace

void begin_trace(const tracing::tracer& tracer, http_request& request) {
  auto own = tracer.begin_for_caller(caller_of(request), "");
  own.began = request.received_at;
  auto trace = in_hex(own.self.trace);
  auto span = in_hex(own.self.span);
  if (tracer.config().exports() && header_value(request, "X-Request-ID") != request.id)
    request.id = trace.substr(0, 16) + '-' + span.substr(0, 8);
  request.variables.reserve(3);
  request.variables.push_back({"OXPHP_TRACE_ID", std::move(trace)});
  request.variables.push_back({"OXPHP_SPAN_ID", std::move(span)});
  request.variables.push_back({"OXPHP_PARENT_SPAN_ID", in_hex(own.parent)});
  request.trace = std::make_shared<tracing::request_span>(std::move(own));
}

void add_trace_headers(const http_request& request, response_head& head) {
  const auto& own = request.trace->context();
  remove_header(head, "traceparent");
  head.headers.push_back("traceparent: " + own.traceparent());
  if (own.state) {
    remove_header(head, "tracestate");
    head.headers.push_back("tracestate: " + *own.state);
  }
}

void end_trace(tracing::tracer& tracer, const http_request& request,
               const request_outcome& outcome) {
  request.trace->change([&](tracing::span& own) {
    if (!own.is_recorded)
      return;
    own.name = name_of(own, request.method);
    // These must not give way to the application's.
    auto& all = own.attributes;
    all.reserve(all.size() + 10);
    const auto add = [&](const char* name, auto value) {
      std::erase_if(all, [name](const auto& each) { return each.name == name; });
      all.push_back({name, std::move(value)});
    };
    add("http.request.method", request.method);
    add("url.path", tracer.bounded(request.path()));
    add("url.scheme", std::string{request.secure ? "https" : "http"});
    add("http.response.status_code", std::int64_t{outcome.status});
    add("client.address", request.remote_address);
    add("server.address", request.host.empty() ? request.server_address : request.host);
    add("oxphp.request_id", request.id);
    if (request.body.size() > 0)
      add("http.request.body.size", static_cast<std::int64_t>(request.body.size()));
    if (outcome.body_bytes > 0)
      add("http.response.body.size", static_cast<std::int64_t>(outcome.body_bytes));
    if (outcome.status >= 500 && own.outcome != tracing::status::error)
      own.fail(std::to_string(outcome.status));
    tracer.end(own);
    own.is_recorded = false;
  });
}

} // namespace troupe
