#include "php_bridge/engine/objects.hpp"

namespace troupe::php {

owned new_object(zend_class_entry* type) {
  owned made;
  guarded([&] { object_init_ex(made.get(), type); });
  return made;
}

owned property(const zval* self, std::string_view name) {
  zval unused;
  const zval* found = nullptr;
  guarded([&] {
    found = zend_read_property(Z_OBJCE_P(self), Z_OBJ_P(self), name.data(), name.size(), false,
                               &unused);
  });
  check_exception();
  return owned{Z_ISREF_P(found) ? *Z_REFVAL_P(found) : *found};
}

const zval& property(zend_object& thrown, zend_known_string_id name) noexcept {
  const auto* base = zend_get_exception_base(&thrown);
  const auto* info = static_cast<zend_property_info*>(
      zend_hash_find_ptr(&base->properties_info, ZSTR_KNOWN(name)));
  const zval* found = OBJ_PROP(&thrown, info->offset);
  ZVAL_DEREF(found);
  return *found;
}

owned call_closure(const owned& closure, std::span<owned> positional, const owned& named) {
  static_assert(sizeof(owned) == sizeof(zval));
  auto* const object = Z_OBJ_P(closure.get());
  zend_class_entry* scope = nullptr;
  zend_function* function = nullptr;
  zend_object* bound = nullptr;
  object->handlers->get_closure(object, &scope, &function, &bound, true);
  owned result;
  guarded([&] {
    zend_call_known_function(function, bound, scope, result.get(), positional.size(),
                             positional.empty() ? nullptr : positional.front().get(),
                             Z_TYPE_P(named.get()) == IS_ARRAY ? Z_ARR_P(named.get()) : nullptr);
  });
  return result;
}

const zval* element(const owned& array, std::string_view key) {
  const zval* table = array.get();
  const zval* found = Z_TYPE_P(table) == IS_ARRAY
                          ? zend_symtable_str_find(Z_ARR_P(table), key.data(), key.size())
                          : nullptr;
  return found && Z_ISREF_P(found) ? Z_REFVAL_P(found) : found;
}

owned new_exception(zend_class_entry* type, std::string_view message, zend_long code) {
  auto made = new_object(type);
  auto* base = zend_get_exception_base(Z_OBJ_P(made.get()));
  set_property(made, base, "message", owned{message});
  set_property(made, base, "code", owned{code});
  return made;
}

void raise(owned exception) {
  guarded([&] {
    zval thrown = exception.release();
    zend_throw_exception_object(&thrown);
  });
  throw exception_pending{};
}

void set_property(const owned& object, zend_class_entry* scope, std::string_view name,
                  owned content) {
  guarded([&] {
    zend_update_property(scope, Z_OBJ_P(object.get()), name.data(), name.size(), content.get());
  });
}

void return_property(INTERNAL_FUNCTION_PARAMETERS, std::string_view name) {
  ZEND_PARSE_PARAMETERS_NONE();
  zval unused;
  RETURN_COPY_DEREF(zend_read_property(EX(func)->common.scope, Z_OBJ_P(ZEND_THIS), name.data(),
                                       name.size(), false, &unused));
}

} // namespace troupe::php
