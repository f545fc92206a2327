#include "php_bridge/engine/boundary.hpp"

namespace troupe::php {
namespace {

thread_local bool deferred_bailout = false;

} // namespace

void raise(zend_class_entry* type, std::string_view message, zend_long code) {
  guarded([&] {
    // `zend_throw_exception` would cut the message at a NUL.
    auto* thrown = zend_throw_exception(type, "", code);
    zend_update_property_stringl(zend_get_exception_base(thrown), thrown, ZEND_STRL("message"),
                                 message.data(), message.size());
  });
  throw exception_pending{};
}

bool take_deferred_bailout() noexcept {
  return std::exchange(deferred_bailout, false);
}

// The last release runs `__destruct`.
void owned::drop() noexcept {
  if (!survives([this] { zval_ptr_dtor(&raw_); }))
    deferred_bailout = true;
}

} // namespace troupe::php
