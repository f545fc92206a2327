#include "daemon/ops/shared_metrics.hpp"

#include "config/text.hpp"

namespace troupe {
namespace {

void add(exposition& out, const shared::measurement& one, exposition::labels with) {
  const auto name = "shared_" + std::string{one.name};
  if (!one.label.empty())
    with.push_back({std::string{one.label}, std::string{one.label_value}});
  switch (one.what) {
  case shared::measurement::kind::gauge:
    return out.gauge(name, one.help, one.number, std::move(with));
  case shared::measurement::kind::counter:
    return out.counter(name, one.help, one.number, std::move(with));
  case shared::measurement::kind::histogram:
    return out.histogram(name, one.help, one.bounds, one.counts, one.number, std::move(with));
  }
}

} // namespace

void add_shared_metrics(exposition& out, const shared_settings& config,
                        const shared::registry& entries) {
  for (const auto& [type, total] : entries.totals_by_type()) {
    const exposition::labels with{{"type", std::string{name_of(type)}}};
    out.gauge("shared_objects_total", "Live Shared objects.", total.count, with);
    out.gauge("shared_bytes", "Estimated bytes of Shared objects.", total.bytes, with);
    out.counter("shared_operations_total", "Operations on Shared objects.", total.ops, with);
  }
  out.gauge("shared_total_bytes", "Estimated bytes of all Shared objects.", entries.bytes());
  const auto* help = "The share of a limit that is in use.";
  out.gauge("shared_capacity_saturation", help, 1.0 * entries.count() / config.max_entries,
            {{"kind", "entries"}});
  out.gauge("shared_capacity_saturation", help, 1.0 * entries.bytes() / config.max_bytes,
            {{"kind", "bytes"}});
  for (const auto& total : entries.measurements())
    add(out, total, {});

  // The oldest are the ones made at boot, rather than by a request.
  auto room_for_unnamed = config.max_unnamed_series;
  for (const auto& each : entries.entries()) {
    const auto name = each->name();
    if (name.empty() && room_for_unnamed == 0)
      continue;
    auto measurements = each->describe().measurements;
    if (!config.previews)
      std::erase_if(measurements, [](const auto& one) { return one.is_stored; });
    room_for_unnamed -= name.empty() && !measurements.empty() ? 1 : 0;
    exposition::labels with{
        {lower_case(name_of(each->type())) + "_id", std::to_string(each->id())}};
    if (!name.empty())
      with.push_back({"name", name});
    for (const auto& one : measurements)
      add(out, one, with);
  }
}

} // namespace troupe
