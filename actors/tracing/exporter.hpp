/// Takes spans to the collector in batches, on a thread of its own. Nobody waits for it: past its
/// bounds, spans are dropped and counted.
/// Thread: any.
#pragma once

#include "actors/core/web_client.hpp"
#include "actors/tracing/span.hpp"
#include "config/settings.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace troupe::tracing {

struct export_counts {
  std::uint64_t exported = 0;
  std::uint64_t dropped = 0;
  std::uint64_t failures = 0;
};

class exporter {
public:
  explicit exporter(const settings& site);
  exporter(const exporter&) = delete;
  exporter& operator=(const exporter&) = delete;
  ~exporter() { flush(); }

  void add(const span& done, moment ended);

  /// For an end. It waits for two seconds at most, and not at all for a collector that is away.
  void flush();

  [[nodiscard]] export_counts counts() const;

private:
  struct batch {
    std::string spans{};
    std::size_t count = 0;
    std::chrono::steady_clock::time_point due{};
  };

  enum class delivery : std::uint8_t { taken, refused, put_off };

  void run(const std::stop_token& stop);
  delivery deliver(const batch& next, const std::stop_token& stop);

  const settings& site_;
  const named_texts resource_;
  web_request request_;
  /// The last export's. Empty if it went well.
  std::string trouble_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  /// Only the last is still being filled.
  std::deque<batch> batches_;
  /// These two include the batch that is on its way.
  std::size_t held_spans_ = 0;
  std::size_t held_bytes_ = 0;
  bool is_flushing_ = false;
  bool is_away_ = false;
  export_counts counts_;
  std::jthread thread_;
};

} // namespace troupe::tracing
