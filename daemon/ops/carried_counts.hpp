/// What the servers before this one have counted, so that no counter falls at a renewal.
/// Thread: any; it never changes.
#pragma once

#include <prometheus/metric_family.h>

#include <map>
#include <string>
#include <vector>

namespace troupe {

class carried_counts {
public:
  /// Of the counters and histograms in one scrape.
  [[nodiscard]] static std::string pack(const std::vector<prometheus::MetricFamily>& families);

  /// Throws `std::exception` unless `pack` made the text. No count ends up lower than it was
  /// `before`, which may be null: a server forgets those of an entry that has moved.
  carried_counts(const std::string& packed, const carried_counts* before);

  /// Adds each count to its series. One that this server does not have is left out.
  void add_to(std::vector<prometheus::MetricFamily>& families) const;

private:
  std::map<std::string, std::vector<double>> by_series_;
};

} // namespace troupe
