#include "php_bridge/api/objects.hpp"

namespace troupe::php {

owned new_exception(zend_class_entry* type, std::string_view message, zend_long code) {
  owned made;
  guarded([&] { object_init_ex(made.get(), type); });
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
