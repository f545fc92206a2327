#include "php_bridge/api/executors/attribute_reading.hpp"

#include "php_bridge/engine/startup.hpp"
#include "php_bridge/winter/winter_aliases.hpp"

namespace troupe::php {

bool class_names::may_include(std::string_view lower_case_name) const noexcept {
  return lower_case_name == ours ||
         (lower_case_name == winters && module_settings->php.winter_aliases);
}

bool class_names::include(std::string_view lower_case_name) const noexcept {
  return lower_case_name == ours || (may_include(lower_case_name) && !has_own_winter());
}

zend_attribute* find_attribute(HashTable* attributes, const class_names& names) noexcept {
  if (!attributes)
    return nullptr;
  void* entry = nullptr;
  ZEND_HASH_FOREACH_PTR(attributes, entry) {
    auto* each = static_cast<zend_attribute*>(entry);
    if (each->offset == 0 && names.include(view(each->lcname)))
      return each;
  }
  ZEND_HASH_FOREACH_END();
  return nullptr;
}

std::optional<std::string> name_argument(zend_attribute& attribute, std::string_view parameter,
                                         zend_class_entry* scope) {
  for (std::uint32_t i = 0; i < attribute.argc; ++i) {
    if (const auto* label = attribute.args[i].name; label ? view(label) != parameter : i > 0)
      continue;
    owned given;
    guarded([&] {
      if (zval result; zend_get_attribute_value(&result, &attribute, i, scope) == SUCCESS)
        ZVAL_COPY_VALUE(given.get(), &result);
    });
    check_exception();
    if (Z_TYPE_P(given.get()) == IS_STRING)
      return std::string{view(Z_STR_P(given.get()))};
    if (Z_TYPE_P(given.get()) != IS_NULL)
      raise(zend_ce_type_error, "#[" + std::string{view(attribute.name)} + "] in " +
                                    ZSTR_VAL(scope->name) + ": $" + std::string{parameter} +
                                    " must be of type ?string, " +
                                    zend_zval_value_name(given.get()) + " given");
  }
  return std::nullopt;
}

std::string describe_method(const zend_function& method) {
  // The name of an anonymous class goes on after a null byte.
  return std::string{ZSTR_VAL(method.common.scope->name)} +
         "::" + ZSTR_VAL(method.common.function_name) + "()";
}

} // namespace troupe::php
