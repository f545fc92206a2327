#include "php_bridge/engine/intercept.hpp"

#include "php_bridge/engine/slots.hpp"

namespace troupe::php {
namespace {

/// A closure of a function copies the slot too.
void*& original_of(zend_function& function) {
  static const int slot = own_slots().first;
  return function.internal_function.reserved[slot];
}

void intercept_all(HashTable& functions, const zend_module_entry& extension, zif_handler handler) {
  void* each = nullptr;
  ZEND_HASH_FOREACH_PTR(&functions, each) {
    auto& function = *static_cast<zend_function*>(each);
    if (function.type == ZEND_INTERNAL_FUNCTION &&
        function.internal_function.module == &extension && function.internal_function.handler &&
        !original_of(function))
      intercept(function, handler);
  }
  ZEND_HASH_FOREACH_END();
}

} // namespace

void intercept(zend_function& function, zif_handler handler) {
  original_of(function) =
      reinterpret_cast<void*>(std::exchange(function.internal_function.handler, handler));
}

void intercept(std::initializer_list<std::string_view> names, zif_handler handler) {
  for (const auto name : names)
    if (auto* function = find_in<zend_function>(CG(function_table), name)) {
      assert(!original_of(*function));
      intercept(*function, handler);
    }
}

void intercept(const zend_module_entry& extension, zif_handler handler) {
  intercept_all(*CG(function_table), extension, handler);
  void* each = nullptr;
  ZEND_HASH_FOREACH_PTR(CG(class_table), each) {
    intercept_all(static_cast<zend_class_entry*>(each)->function_table, extension, handler);
  }
  ZEND_HASH_FOREACH_END();
}

ZEND_NAMED_FUNCTION(call_original) {
  reinterpret_cast<zif_handler>(original_of(*EX(func)))(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

} // namespace troupe::php
