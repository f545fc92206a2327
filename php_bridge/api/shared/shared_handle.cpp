#include "php_bridge/api/shared/shared_handle.hpp"

#include "php_bridge/api/shared/pooled_resources.hpp"
#include "php_bridge/api/shared/shared.hpp"

namespace troupe::php {
namespace {

// The engine wants an object even so, and frees it.
zend_object* refuse_clone(zend_object* original) {
  zend_throw_exception_ex(shared_exceptions.base, 0,
                          "%s cannot be cloned: pass the object itself, and both sides share it",
                          ZSTR_VAL(original->ce->name));
  return handle_object::create(original->ce);
}

// It may have been the last handle on a pool.
void free_handle(zend_object* object) {
  handle_object::destroy(object);
  pooled_resources::after_free();
}

int compare(zval* left, zval* right) {
  ZEND_COMPARE_OBJECTS_FALLBACK(left, right);
  return handle_object::of(Z_OBJ_P(left)) == handle_object::of(Z_OBJ_P(right)) ? 0
                                                                               : ZEND_UNCOMPARABLE;
}

HashTable* debug_info(zend_object* object, int* is_temporary) {
  zval shown;
  array_init(&shown);
  if (const auto& target = handle_object::of(object))
    add_assoc_long(&shown, "id", target->id());
  *is_temporary = 1;
  return Z_ARR(shown);
}

} // namespace

void declare_handle_class(zend_class_entry* type, shared::entry_type entries) {
  auto& handlers = handle_object::attach_to(type);
  handlers.clone_obj = refuse_clone;
  handlers.compare = compare;
  handlers.free_obj = free_handle;
  handlers.get_debug_info = debug_info;
  handle_classes[entries] = type;
}

void bind_handle(zval* self, std::shared_ptr<shared::entry> target) {
  auto& bound = handle_object::of(Z_OBJ_P(self));
  if (bound)
    raise_in_method(shared_exceptions.base, "the object is already constructed");
  bound = std::move(target);
}

shared::entry& entry_of(zval* self) {
  const auto& bound = handle_object::of(Z_OBJ_P(self));
  if (!bound)
    raise_in_method(shared_exceptions.uninitialized, "the object is not constructed");
  return *bound;
}

} // namespace troupe::php
