#include "php_bridge/transfer/autoloaders.hpp"

#include "php_bridge/transfer/units.hpp"

#include <zend_closures.h>

#include <algorithm>

namespace troupe::php {
namespace {

thread_local std::uint64_t changes = 0;

zend_function* register_function = nullptr;
zend_function* list_function = nullptr;

zif_handler next_register = nullptr;
zif_handler next_unregister = nullptr;

template <zif_handler& Next>
void ZEND_FASTCALL count_change(INTERNAL_FUNCTION_PARAMETERS) {
  ++changes;
  Next(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

/// Null if `disable_functions` names it.
template <zif_handler& Next>
zend_function* watch(std::string_view name) noexcept {
  auto* const function = find_in<zend_function>(CG(function_table), name);
  if (function)
    Next = std::exchange(function->internal_function.handler, count_change<Next>);
  return function;
}

std::string identity_of(const packed_closure& packed) {
  const auto& what = *packed.what;
  auto identity = std::to_string(what.code ? what.code->version : 0) + ' ' +
                  std::to_string(what.ordinal) + ' ' + what.called_scope.key + ' ' +
                  what.function_key;
  for (const auto& captured : packed.captures)
    identity += ' ' + std::to_string(captured.content.bytes.size()) + ':' + captured.content.bytes;
  return identity;
}

std::optional<autoloader> named(const std::string& callable) {
  return autoloader{.identity = callable, .callable = callable};
}

std::optional<autoloader> pack(const zval& loader) {
  if (Z_TYPE(loader) == IS_STRING)
    return named(std::string{view(Z_STR(loader))});
  if (Z_TYPE(loader) == IS_ARRAY) {
    const auto* owner = zend_hash_index_find(Z_ARR(loader), 0);
    const auto* method = zend_hash_index_find(Z_ARR(loader), 1);
    if (Z_TYPE_P(owner) != IS_STRING)
      return std::nullopt;
    return named(std::string{view(Z_STR_P(owner))}.append("::").append(view(Z_STR_P(method))));
  }
  if (Z_OBJCE(loader) != zend_ce_closure)
    return std::nullopt;
  try {
    // Its static variables are caches of what this thread has loaded.
    auto packed = pack_closure(Z_OBJ(loader), statics::reset);
    return autoloader{.identity = identity_of(packed), .closure = std::move(packed)};
  } catch (const closure_refusal&) {
    return std::nullopt;
  }
}

/// A closure, so that a private method can be registered from outside its class.
owned unpack_callable(const std::string& callable) {
  const auto separator = callable.find("::");
  owned made;
  if (separator == std::string::npos) {
    guarded([&] { ZVAL_STR(made.get(), new_string(callable)); });
    return made;
  }
  auto key = callable;
  zend_str_tolower(key.data(), key.size());
  const class_reference owner{callable.substr(0, separator), key.substr(0, separator)};
  auto* const type = find_class(owner);
  auto* const method = find_in<zend_function>(&type->function_table, key.substr(separator + 2));
  guarded([&] {
    if (method && !(method->common.fn_flags & ZEND_ACC_PUBLIC))
      zend_create_fake_closure(made.get(), method, method->common.scope, type, nullptr);
    else
      ZVAL_STR(made.get(), new_string(callable));
  });
  return made;
}

} // namespace

void watch_autoloaders() {
  register_function = watch<next_register>("spl_autoload_register");
  watch<next_unregister>("spl_autoload_unregister");
  list_function = find_in<zend_function>(CG(function_table), "spl_autoload_functions");
}

std::uint64_t autoloader_changes() noexcept {
  return changes;
}

std::optional<autoloader> as_composer(const zend_class_entry& type, const source& file) {
  if (!view(type.name).starts_with("ComposerAutoloaderInit") ||
      !find_in<zend_function>(&type.function_table, "getloader"))
    return std::nullopt;
  return autoloader{.identity = file.path,
                    .composer = {std::string{view(type.name)}, key_of(type.name)}};
}

std::vector<autoloader> pack_autoloaders() {
  std::vector<autoloader> packed;
  if (!list_function)
    return packed;
  owned loaders;
  guarded([&] {
    zend_call_known_function(list_function, nullptr, nullptr, loaders.get(), 0, nullptr, nullptr);
  });
  check_exception();
  const zval* loader = nullptr;
  ZEND_HASH_FOREACH_VAL(Z_ARR_P(loaders.get()), loader) {
    if (auto one = pack(*loader))
      packed.push_back(std::move(*one));
  }
  ZEND_HASH_FOREACH_END();
  return packed;
}

void install(const autoloader& wanted) {
  if (auto* const composer = find_class(wanted.composer)) {
    auto* const set_up = find_in<zend_function>(&composer->function_table, "getloader");
    const units::replay again{these_units()};
    guarded(
        [&] { zend_call_known_function(set_up, nullptr, composer, nullptr, 0, nullptr, nullptr); });
    check_exception();
    return;
  }
  if (std::ranges::count(pack_autoloaders(), wanted.identity, &autoloader::identity) > 0)
    return;
  auto callable =
      wanted.closure ? unpack_closure(*wanted.closure) : unpack_callable(wanted.callable);
  guarded([&] {
    zend_call_known_function(register_function, nullptr, nullptr, nullptr, 1, callable.get(),
                             nullptr);
  });
  check_exception();
}

} // namespace troupe::php
