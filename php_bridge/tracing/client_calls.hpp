/// Spans for the calls that PHP's own clients make, with no change to the code that uses them.
/// Thread: the first four on the main one, at the start; the rest on a PHP thread.
#pragma once

#include "actors/tracing/open_spans.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

void trace_databases();
void trace_curl();

/// Empty unless it is a string.
inline std::string_view text_in(const zval* given) noexcept {
  return given && Z_TYPE_P(given) == IS_STRING ? view(Z_STR_P(given)) : std::string_view{};
}

/// A call of one of PHP's functions, which a wrapper makes when it likes.
struct client_call {
  zif_handler original;
  zend_execute_data* frame;
  zval* result;

  /// From 1. A method's object is its first, as for the function that does the same.
  [[nodiscard]] zval* argument(std::uint32_t number) const noexcept;
  /// Null if it is no object.
  [[nodiscard]] zend_object* object(std::uint32_t number = 1) const noexcept;

  void run() const;
};

/// It runs inside `native`.
using wrapper = void (*)(const client_call&);

/// `function` or `class::method`, in lower case. One that this PHP lacks is left out.
void wrap(std::initializer_list<std::string_view> names, wrapper with);
void wrap(zend_function& function, wrapper with);

/// The running context's, if it is in a trace. Otherwise null.
[[nodiscard]] tracing::open_spans* spans_in_trace() noexcept;

} // namespace troupe::php
