/// What PHP has to say to the spans of its requests, tasks and jobs.
/// Thread: `install_tracing` on the main one; the rest on a PHP thread. None runs PHP code.
#pragma once

#include "actors/tracing/open_spans.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::jobs {
struct record;
}

namespace troupe::php {

/// If no site exports, it installs nothing. It comes before the hooks, whose waits for a lock are
/// then no part of a query's time.
void install_tracing(const settings& config);

/// The running context's, if the application's own spans are wanted. It makes them if need be.
[[nodiscard]] tracing::open_spans* spans_for_application();

/// Gives a task or a job its span.
void begin_own_span(context& runner, const tracing::trace_context& parent, std::string name,
                    tracing::span_kind kind = tracing::span_kind::internal);
void note_own_code(context& runner, const zval& closure);
void note_own_failure(context& runner, zend_object& thrown);
void describe_job(tracing::span& to, const jobs::record& job, const char* operation);

/// Marks the span as failed, with an event. Its stack trace has no arguments.
void record_exception(const tracing::tracer& owner, tracing::span& to, zend_object& thrown);
void record_error(const tracing::tracer& owner, tracing::span& to, std::string type,
                  std::string_view message, std::vector<tracing::attribute> more = {});

/// An executor's task, which may run on a fiber of its own or within its caller.
class executor_span {
public:
  executor_span(const tracing::trace_context& parent, const zval& closure) {
    if (parent)
      begin(parent, closure);
  }
  executor_span(const executor_span&) = delete;
  executor_span& operator=(const executor_span&) = delete;
  ~executor_span() {
    if (spans_)
      spans_->end(number_);
  }

  void fail(zend_object& thrown) const;

private:
  void begin(const tracing::trace_context& parent, const zval& closure);

  tracing::open_spans* spans_ = nullptr;
  tracing::open_spans::number number_ = 0;
};

} // namespace troupe::php
