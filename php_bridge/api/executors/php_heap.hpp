/// An allocator for what a script can pile up, so that it counts against `memory_limit`.
/// Thread: a PHP thread, inside `native`.
/// Lifetime: what it gives is freed before the engine request ends.
#pragma once

#include "php_bridge/engine/boundary.hpp"

namespace troupe::php {

template <class T>
struct php_heap {
  using value_type = T;

  php_heap() = default;
  template <class Other>
  php_heap(const php_heap<Other>& /*other*/) noexcept {} // NOLINT(*-explicit-*)

  [[nodiscard]] T* allocate(std::size_t count) {
    static_assert(alignof(T) <= ZEND_MM_ALIGNMENT);
    void* given = nullptr;
    guarded([&] { given = safe_emalloc(count, sizeof(T), 0); });
    return static_cast<T*>(given);
  }

  void deallocate(T* given, std::size_t /*count*/) noexcept { efree(given); }

  bool operator==(const php_heap&) const = default;
};

} // namespace troupe::php
