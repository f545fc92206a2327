#include "daemon/ops/exposition.hpp"

#include <boost/locale/encoding_utf.hpp>
#include <prometheus/text_serializer.h>

#include <limits>

namespace troupe {

using prometheus::MetricType;

void exposition::counter(std::string_view name, std::string_view help, double value, labels with) {
  add(name, help, MetricType::Counter, std::move(with)).counter.value = value;
}

void exposition::gauge(std::string_view name, std::string_view help, double value, labels with) {
  add(name, help, MetricType::Gauge, std::move(with)).gauge.value = value;
}

void exposition::counters(std::string_view name, std::string_view help, const char* label,
                          std::span<const std::string_view> label_values,
                          std::span<const std::uint64_t> values) {
  for (std::size_t i = 0; i < values.size(); ++i)
    counter(name, help, values[i], {{label, std::string{label_values[i]}}});
}

void exposition::histogram(std::string_view name, std::string_view help,
                           const std::vector<double>& bounds, std::span<const std::uint64_t> counts,
                           double sum, labels with) {
  auto& result = add(name, help, MetricType::Histogram, std::move(with)).histogram;
  result.sample_sum = sum;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    result.sample_count += counts[i];
    result.bucket.push_back({result.sample_count, i < bounds.size()
                                                      ? bounds[i]
                                                      : std::numeric_limits<double>::infinity()});
  }
}

std::string exposition::text() const {
  return prometheus::TextSerializer{}.Serialize(families_);
}

prometheus::ClientMetric& exposition::add(std::string_view name, std::string_view help,
                                          MetricType type, labels with) {
  const auto [position, is_new] = positions_.emplace(prefix_ + std::string{name}, families_.size());
  if (is_new)
    families_.push_back({position->first, std::string{help}, type, {}});
  if (!site_.empty())
    with.insert(with.begin(), {"site", site_});
  // One byte that is not UTF-8 would fail the whole scrape.
  for (auto& label : with)
    label.value = boost::locale::conv::utf_to_utf<char>(label.value);
  auto& series = families_[position->second].metric.emplace_back();
  series.label = std::move(with);
  return series;
}

} // namespace troupe
