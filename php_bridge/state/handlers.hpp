/// The error and exception handlers. A request starts with the worker script's, and what it sets
/// ends with it.
/// Thread: its PHP thread, as a part of `private_state`.
#pragma once

#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

class handlers {
public:
  void swap() noexcept;

  /// These two change the engine's live globals.
  void inherit() const;
  static void release();

private:
  static constexpr zend_stack empty_stack(int element_bytes) noexcept {
    return {element_bytes, 0, 0, nullptr};
  }

  zval error_{};
  int error_levels_ = 0;
  zval exception_{};
  zend_stack earlier_errors_ = empty_stack(sizeof(zval));
  zend_stack earlier_error_levels_ = empty_stack(sizeof(int));
  zend_stack earlier_exceptions_ = empty_stack(sizeof(zval));
};

} // namespace troupe::php
