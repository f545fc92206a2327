/// A request's span, from its head to the end of its answer.
/// Thread: its I/O thread.
#pragma once

#include "actors/tracing/tracer.hpp"
#include "daemon/http/handler.hpp"

namespace troupe {

void begin_trace(const tracing::tracer& tracer, http_request& request);

// These two are for a request that has one.

void add_trace_headers(const http_request& request, response_head& head);
void end_trace(tracing::tracer& tracer, const http_request& request,
               const request_outcome& outcome);

} // namespace troupe
