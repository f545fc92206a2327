/// One site's spans: gives each its ids, decides which traces are sampled, and sends those off.
/// Thread: any.
/// Lifetime: the settings outlive it.
#pragma once

#include "actors/tracing/span.hpp"
#include "config/settings.hpp"

#include <functional>
#include <mutex>

namespace troupe::tracing {

class exporter;
struct export_counts;

class tracer {
public:
  explicit tracer(const settings& site);
  ~tracer();

  [[nodiscard]] const tracing_settings& config() const noexcept { return config_; }
  [[nodiscard]] bool is_on() const noexcept { return is_on_; }
  /// Whether the application's own spans, and those of its clients, are wanted.
  [[nodiscard]] bool has_apm() const noexcept { return out_ && config_.apm; }

  /// With no parent, it starts a trace.
  [[nodiscard]] span begin(const trace_context& parent, std::string name, span_kind kind) const;

  /// The same for a parent in another service, whose choice the sampler need not follow.
  [[nodiscard]] span begin_for_caller(trace_context parent, std::string name) const;

  void end(const span& done, moment ended = std::chrono::system_clock::now());

  /// Cuts it to `tracing.max_message_bytes`, or to `most`.
  [[nodiscard]] std::string bounded(std::string_view text) const;
  [[nodiscard]] static std::string bounded(std::string_view text, std::size_t most);

  void flush();
  [[nodiscard]] export_counts counts() const;

private:
  [[nodiscard]] bool samples(const trace_id& id) const noexcept;

  const tracing_settings& config_;
  bool is_on_;
  bool follows_callers_;
  double ratio_;
  std::unique_ptr<exporter> out_;
};

/// A request's span. Its I/O thread begins and ends it, and its PHP thread adds to it meanwhile.
class request_span {
public:
  explicit request_span(span begun) : self_{begun.self}, span_{std::move(begun)} {}

  [[nodiscard]] const trace_context& context() const noexcept { return self_; }

  void change(const std::function<void(span&)>& edit) {
    const std::scoped_lock lock{mutex_};
    edit(span_);
  }

private:
  const trace_context self_;
  std::mutex mutex_;
  span span_;
};

} // namespace troupe::tracing
