#include "php_bridge/engine/boundary.hpp"

namespace troupe::php {

void raise(zend_class_entry* type, std::string_view message, zend_long code) {
  guarded([&] {
    // `zend_throw_exception` would cut the message at a NUL.
    auto* thrown = zend_throw_exception(type, "", code);
    zend_update_property_stringl(zend_get_exception_base(thrown), thrown, ZEND_STRL("message"),
                                 message.data(), message.size());
  });
  throw exception_pending{};
}

owned::owned(std::string_view text) {
  guarded([&] { ZVAL_STR(&raw_, new_string(text)); });
}

owned owned::array() {
  owned made;
  guarded([&] { array_init(&made.raw_); });
  return made;
}

void owned::append(owned element) {
  zval given = element.release();
  guarded([&] { zend_hash_next_index_insert(Z_ARR(raw_), &given); });
}

void owned::set(zend_long key, owned element) {
  zval given = element.release();
  guarded([&] { zend_hash_index_update(Z_ARR(raw_), key, &given); });
}

void owned::set(std::string_view key, owned element) {
  zval given = element.release();
  guarded([&] { zend_symtable_str_update(Z_ARR(raw_), key.data(), key.size(), &given); });
}

// The last release runs `__destruct`, and a new root may start the collector.
void owned::drop() noexcept {
  if (Z_REFCOUNT(raw_) > 1 && !Z_ISREF(raw_) && !GC_MAY_LEAK(Z_COUNTED(raw_)))
    Z_DELREF(raw_);
  else if (!survives([this] { zval_ptr_dtor(&raw_); }))
    deferred_bailout() = true;
}

} // namespace troupe::php
