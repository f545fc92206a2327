// The numbers are those of the fields in opentelemetry-proto's trace.proto and common.proto.

#include "actors/tracing/otlp.hpp"

#include "actors/core/utf8.hpp"

#include <protozero/pbf_writer.hpp>

namespace troupe::tracing {
namespace {

using message = protozero::pbf_writer;
using protozero::pbf_tag_type;

/// A collector may refuse a whole batch for one string that is not UTF-8.
void add_text(message& to, pbf_tag_type field, const std::string& text) {
  if (is_utf8(text))
    to.add_string(field, text);
  else
    to.add_string(field, only_utf8(text));
}

void add_id(message& to, pbf_tag_type field, const auto& id) {
  to.add_bytes(field, reinterpret_cast<const char*>(id.data()), id.size());
}

void add_time(message& to, pbf_tag_type field, moment when) {
  to.add_fixed64(field, when.time_since_epoch() / std::chrono::nanoseconds{1});
}

void add_attribute(message& to, pbf_tag_type field, const attribute& given) {
  message pair{to, field};
  add_text(pair, 1, given.name);
  message value{pair, 2};
  if (const auto* text = std::get_if<std::string>(&given.value))
    add_text(value, 1, *text);
  else if (const auto* flag = std::get_if<bool>(&given.value))
    value.add_bool(2, *flag);
  else
    value.add_int64(3, std::get<std::int64_t>(given.value));
}

} // namespace

void encode_span(const span& done, moment ended, std::string& spans) {
  message scope_spans{spans};
  message out{scope_spans, 2};
  add_id(out, 1, done.self.trace);
  add_id(out, 2, done.self.span);
  if (done.self.state)
    out.add_string(3, *done.self.state);
  if (done.parent != span_id{})
    add_id(out, 4, done.parent);
  add_text(out, 5, done.name);
  out.add_enum(6, static_cast<std::int32_t>(done.kind));
  add_time(out, 7, done.began);
  add_time(out, 8, std::max(ended, done.began));
  for (const auto& each : done.attributes)
    add_attribute(out, 9, each);
  if (done.dropped_attributes > 0)
    out.add_uint32(10, done.dropped_attributes);
  for (const auto& each : done.events) {
    message happened{out, 11};
    add_time(happened, 1, each.at);
    add_text(happened, 2, each.name);
    for (const auto& detail : each.attributes)
      add_attribute(happened, 3, detail);
  }
  if (done.dropped_events > 0)
    out.add_uint32(12, done.dropped_events);
  if (done.outcome != status::unset) {
    message outcome{out, 15};
    if (done.outcome == status::error)
      add_text(outcome, 2, done.description);
    outcome.add_enum(3, static_cast<std::int32_t>(done.outcome));
  }
}

std::string encode_export(const named_texts& resource, std::string_view spans) {
  std::string scope_spans;
  {
    message whole{scope_spans};
    message scope{whole, 1};
    scope.add_string(1, "troupe");
    scope.add_string(2, TROUPE_VERSION);
  }
  scope_spans += spans;

  std::string bytes;
  {
    message request{bytes};
    message resource_spans{request, 1};
    {
      message about{resource_spans, 1};
      for (const auto& [name, value] : resource)
        add_attribute(about, 1, {name, value});
    }
    resource_spans.add_message(2, scope_spans);
  }
  return bytes;
}

} // namespace troupe::tracing
