/// The spans that one request, task or job has open: its own, and those that its code has started.
/// Thread: its worker's.
/// Lifetime: its end is the end of them all, but for a request's own.
#pragma once

#include "actors/tracing/tracer.hpp"

#include <optional>

namespace troupe::tracing {

class open_spans {
public:
  /// Zero is none.
  using number = std::int64_t;

  /// For a script, each of whose outermost spans starts a trace.
  explicit open_spans(tracer& owner) : tracer_{owner} {}
  open_spans(tracer& owner, span own) : tracer_{owner}, own_{std::move(own)} {}
  open_spans(tracer& owner, std::shared_ptr<request_span> own)
      : tracer_{owner}, request_{std::move(own)} {}
  open_spans(const open_spans&) = delete;
  open_spans& operator=(const open_spans&) = delete;
  ~open_spans();

  [[nodiscard]] tracer& owner() const noexcept { return tracer_; }

  /// The innermost one's.
  [[nodiscard]] const trace_context& current() const noexcept;

  /// Zero if too many are open.
  number start(std::string name, const trace_context& parent);
  number start(std::string name) { return start(std::move(name), current()); }
  void end(number which);

  /// With no number, the innermost. One that has ended is left alone.
  void change(std::optional<number> which, const std::function<void(span&)>& edit);
  void change_own(const std::function<void(span&)>& edit);

private:
  struct started {
    number id;
    span body;
  };

  tracer& tracer_;
  std::optional<span> own_;
  std::shared_ptr<request_span> request_;
  std::vector<started> started_;
};

} // namespace troupe::tracing
