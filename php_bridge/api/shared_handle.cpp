#include "php_bridge/api/shared_handle.hpp"

#include "php_bridge/api/shared.hpp"
#include "php_bridge/engine/object_with.hpp"
#include "php_bridge/pools/stock.hpp"

#include <map>

namespace troupe::php {
namespace {

using handle = object_with<std::shared_ptr<shared::entry>>;

/// Not changed once the engine has started.
std::map<shared::entry_type, zend_class_entry*> handle_classes;

// The engine wants an object even so, and frees it.
zend_object* refuse_clone(zend_object* original) {
  zend_throw_exception_ex(shared_exceptions.base, 0,
                          "%s cannot be cloned: pass the object itself, and both sides share it",
                          ZSTR_VAL(original->ce->name));
  return handle::create(original->ce);
}

// It may have been the last handle on a pool.
void free_handle(zend_object* object) {
  handle::destroy(object);
  stock::after_free();
}

int compare(zval* left, zval* right) {
  ZEND_COMPARE_OBJECTS_FALLBACK(left, right);
  return handle::of(Z_OBJ_P(left)) == handle::of(Z_OBJ_P(right)) ? 0 : ZEND_UNCOMPARABLE;
}

HashTable* debug_info(zend_object* object, int* is_temporary) {
  zval shown;
  array_init(&shown);
  if (const auto& target = handle::of(object))
    add_assoc_long(&shown, "id", target->id());
  *is_temporary = 1;
  return Z_ARR(shown);
}

} // namespace

void declare_handle_class(zend_class_entry* type, shared::entry_type entries) {
  auto& handlers = handle::adopt(type);
  handlers.clone_obj = refuse_clone;
  handlers.compare = compare;
  handlers.free_obj = free_handle;
  handlers.get_debug_info = debug_info;
  handle_classes[entries] = type;
}

void bind_handle(zval* self, std::shared_ptr<shared::entry> target) {
  auto& bound = handle::of(Z_OBJ_P(self));
  if (bound)
    raise_in_method(shared_exceptions.base, "the object is already constructed");
  bound = std::move(target);
}

shared::entry& entry_of(zval* self) {
  const auto& bound = handle::of(Z_OBJ_P(self));
  if (!bound)
    raise_in_method(shared_exceptions.uninitialized, "the object is not constructed");
  return *bound;
}

const std::shared_ptr<shared::entry>* find_entry(zend_object* object) noexcept {
  return handle::is(object) && handle::of(object) ? &handle::of(object) : nullptr;
}

zend_object* new_handle(const std::shared_ptr<shared::entry>& target) {
  auto* const object = handle::create(handle_classes.find(target->type())->second);
  handle::of(object) = target;
  return object;
}

} // namespace troupe::php
