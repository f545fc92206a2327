#include "daemon/ops/carried_counts.hpp"

#include <nlohmann/json.hpp>

namespace troupe {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;

/// A name may be bound or removed while an entry's id stays.
std::string key_of(const std::string& family, const ClientMetric& series) {
  auto key = family;
  for (const auto& label : series.label)
    if (label.name != "name")
      key += ' ' + label.name + '=' + label.value;
  return key;
}

/// Calls `visit` with each number of a series that only ever grows.
void for_each_count(MetricType type, auto& series, auto visit) {
  if (type == MetricType::Counter)
    visit(series.counter.value);
  if (type != MetricType::Histogram)
    return;
  visit(series.histogram.sample_sum);
  visit(series.histogram.sample_count);
  for (auto& each : series.histogram.bucket)
    visit(each.cumulative_count);
}

} // namespace

std::string carried_counts::pack(const std::vector<prometheus::MetricFamily>& families) {
  auto packed = nlohmann::json::object();
  for (const auto& family : families)
    for (const auto& series : family.metric)
      for_each_count(family.type, series,
                     [&](double count) { packed[key_of(family.name, series)].push_back(count); });
  return packed.dump();
}

carried_counts::carried_counts(const std::string& packed, const carried_counts* before) {
  nlohmann::json::parse(packed).get_to(by_series_);
  if (!before)
    return;
  for (const auto& [key, counts] : before->by_series_)
    by_series_[key] = std::max(by_series_[key], counts);
}

void carried_counts::add_to(std::vector<prometheus::MetricFamily>& families) const {
  for (auto& family : families)
    for (auto& series : family.metric) {
      const auto found = by_series_.find(key_of(family.name, series));
      if (found == by_series_.end())
        continue;
      auto next = found->second.begin();
      for_each_count(family.type, series, [&]<class Number>(Number& count) {
        if (next != found->second.end())
          count += static_cast<Number>(*next++);
      });
    }
}

} // namespace troupe
