#include "php_bridge/state/handlers.hpp"

#include <utility>

namespace troupe::php {
namespace {

void drop_handler(zval& handler) {
  zval held = handler;
  ZVAL_UNDEF(&handler);
  zval_ptr_dtor(&held);
}

void drop_all(zend_stack& earlier) {
  if (earlier.elements)
    zend_stack_clean(
        &earlier, [](void* handler) { drop_handler(*static_cast<zval*>(handler)); }, true);
}

} // namespace

void handlers::swap() noexcept {
  std::swap(error_, EG(user_error_handler));
  std::swap(error_levels_, EG(user_error_handler_error_reporting));
  std::swap(exception_, EG(user_exception_handler));
  std::swap(earlier_errors_, EG(user_error_handlers));
  std::swap(earlier_error_levels_, EG(user_error_handlers_error_reporting));
  std::swap(earlier_exceptions_, EG(user_exception_handlers));
}

void handlers::inherit() const {
  ZVAL_COPY(&EG(user_error_handler), &error_);
  EG(user_error_handler_error_reporting) = error_levels_;
  ZVAL_COPY(&EG(user_exception_handler), &exception_);
}

void handlers::release() {
  drop_handler(EG(user_error_handler));
  drop_handler(EG(user_exception_handler));
  drop_all(EG(user_error_handlers));
  drop_all(EG(user_exception_handlers));
  zend_stack_clean(&EG(user_error_handlers_error_reporting), nullptr, true);
}

} // namespace troupe::php
