/// OTLP's `ExportTraceServiceRequest`, in Protocol Buffers.
#pragma once

#include "actors/tracing/span.hpp"
#include "config/settings.hpp"

namespace troupe::tracing {

/// Appends it to others.
void encode_span(const span& done, moment ended, std::string& spans);

[[nodiscard]] std::string encode_export(const named_texts& resource, std::string_view spans);

} // namespace troupe::tracing
