#include "php_bridge/engine/collector.hpp"

#include "php_bridge/engine/zend.hpp"

namespace troupe::php {
namespace {

decltype(gc_collect_cycles) engine_collect = nullptr;

/// A bailout leaves its call counted.
thread_local unsigned unfinished_calls = 0;

int collect() {
  ++unfinished_calls;
  const auto freed = engine_collect();
  --unfinished_calls;
  return freed;
}

} // namespace

void watch_collector() {
  engine_collect = std::exchange(gc_collect_cycles, collect);
}

bool is_collecting() noexcept {
  // The engine's answer costs a reading of the clock.
  if (unfinished_calls == 0)
    return false;
  zend_gc_status collector;
  zend_gc_get_status(&collector);
  return collector.active;
}

} // namespace troupe::php
