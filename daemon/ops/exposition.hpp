/// The metric families of one scrape.
#pragma once

#include <prometheus/metric_family.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace troupe {

class exposition {
public:
  /// A value may be any bytes.
  using labels = std::vector<prometheus::ClientMetric::Label>;

  explicit exposition(std::string prefix) : prefix_{std::move(prefix)} {}

  // A name that comes again adds a series to its family.

  void counter(std::string_view name, std::string_view help, double value, labels with = {});
  void gauge(std::string_view name, std::string_view help, double value, labels with = {});

  void counters(std::string_view name, std::string_view help, const char* label,
                std::span<const std::string_view> label_values,
                std::span<const std::uint64_t> values);

  /// `counts` is not cumulative, and has one more element than `bounds`.
  void histogram(std::string_view name, std::string_view help, const std::vector<double>& bounds,
                 std::span<const std::uint64_t> counts, double sum, labels with = {});

  /// For the names that come from now on.
  void set_prefix(std::string prefix) { prefix_ = std::move(prefix); }

  /// For the series that come from now on. An empty name gives them no `site` label.
  void set_site(std::string name) { site_ = std::move(name); }

  [[nodiscard]] std::vector<prometheus::MetricFamily>& families() noexcept { return families_; }
  [[nodiscard]] std::string text() const;

private:
  prometheus::ClientMetric& add(std::string_view name, std::string_view help,
                                prometheus::MetricType type, labels with);

  std::string prefix_;
  std::string site_;
  std::vector<prometheus::MetricFamily> families_;
  std::map<std::string, std::size_t, std::less<>> positions_;
};

} // namespace troupe
