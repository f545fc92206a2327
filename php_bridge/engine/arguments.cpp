#include "php_bridge/engine/arguments.hpp"

#include <zend_closures.h>
#include <zend_interfaces.h>

namespace troupe::php {
namespace {

using visitor = std::function<void(const zval* key, const zval* item)>;

void run(auto step) {
  guarded(step);
  check_exception();
}

void iterate_array(const HashTable* array, const visitor& visit) {
  HashPosition position = 0;
  auto* const table = const_cast<HashTable*>(array);
  zend_hash_internal_pointer_reset_ex(table, &position);
  while (const auto* item = zend_hash_get_current_data_ex(table, &position)) {
    owned key;
    zend_hash_get_current_key_zval_ex(table, key.get(), &position);
    ZVAL_DEREF(item);
    visit(key.get(), item);
    zend_hash_move_forward_ex(table, &position);
  }
}

void iterate_object(zval* object, const visitor& visit) {
  zend_object_iterator* source = nullptr;
  owned owner;
  run([&] {
    source = Z_OBJCE_P(object)->get_iterator(Z_OBJCE_P(object), object, 0);
    if (source)
      ZVAL_OBJ(owner.get(), &source->std);
  });
  const auto& steps = *source->funcs;
  source->index = 0;
  if (steps.rewind)
    run([&] { steps.rewind(source); });
  for (;; ++source->index) {
    owned item;
    run([&] {
      if (steps.valid(source) == SUCCESS && !EG(exception))
        if (auto* const current = steps.get_current_data(source))
          ZVAL_COPY_DEREF(item.get(), current);
    });
    if (Z_ISUNDEF_P(item.get()))
      return;
    owned key{static_cast<zend_long>(source->index)};
    if (steps.get_current_key)
      run([&] { steps.get_current_key(source, key.get()); });
    visit(key.get(), item.get());
    run([&] { steps.move_forward(source); });
  }
}

} // namespace

void require(bool holds, std::uint32_t argument, const char* otherwise) {
  if (holds)
    return;
  guarded([&] { zend_argument_value_error(argument, "%s", otherwise); });
  throw exception_pending{};
}

owned as_closure(const zval& callable) {
  if (Z_TYPE(callable) == IS_OBJECT && Z_OBJCE(callable) == zend_ce_closure)
    return owned{callable};
  owned closure;
  guarded([&] {
    zend_call_method_with_1_params(nullptr, zend_ce_closure, nullptr, "fromcallable", closure.get(),
                                   const_cast<zval*>(&callable));
  });
  check_exception();
  return closure;
}

owned call_method(const zval* object, std::string_view name,
                  std::initializer_list<zval> arguments) {
  owned method{name};
  owned result;
  guarded([&] {
    call_user_function(nullptr, const_cast<zval*>(object), method.get(), result.get(),
                       arguments.size(), const_cast<zval*>(arguments.begin()));
  });
  check_exception();
  return result;
}

void iterate(zval* iterable, const visitor& visit) {
  if (Z_TYPE_P(iterable) == IS_ARRAY)
    iterate_array(Z_ARR_P(iterable), visit);
  else
    iterate_object(iterable, visit);
}

} // namespace troupe::php
