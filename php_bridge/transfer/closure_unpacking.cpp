#include "php_bridge/transfer/closure_code.hpp"
#include "php_bridge/transfer/units.hpp"
#include "php_bridge/transfer/values.hpp"

#include <zend_closures.h>

namespace troupe::php {
namespace {

using closures_by_address = std::unordered_map<std::uintptr_t, zend_op_array*>;

void index_preloaded(const zend_op_array& code, closures_by_address& index) {
  if (code.fn_flags & ZEND_ACC_PRELOADED)
    for (auto* const inner : inner_functions(code)) {
      index[reinterpret_cast<std::uintptr_t>(inner->opcodes)] = inner;
      index_preloaded(*inner, index);
    }
}

zend_op_array* preloaded_closure(std::uintptr_t opcodes) {
  thread_local closures_by_address index;
  if (index.empty()) {
    for (const auto& entry : buckets(*EG(function_table)))
      if (const auto* function = user_function(entry))
        index_preloaded(*function, index);
    for (const auto& entry : buckets(*EG(class_table)))
      if (const auto* type = user_class(entry))
        for_each_method(*type, [](const zend_op_array& method) { index_preloaded(method, index); });
  }
  const auto found = index.find(opcodes);
  return found == index.end() ? nullptr : found->second;
}

zend_function* find_function(const closure_code& what, const zend_class_entry* scope) {
  zend_op_array* code = nullptr;
  if (!what.function_key.empty())
    code = find_in<zend_op_array>(scope ? &scope->function_table : EG(function_table),
                                  what.function_key);
  else if (what.code)
    code = these_units().load(what.code).inner_function(what.ordinal);
  else
    code = preloaded_closure(what.ordinal);
  if (!code)
    throw code_clash{"its function is missing"};
  return reinterpret_cast<zend_function*>(code);
}

void unpack_captures(const std::vector<capture>& captures, HashTable* variables) {
  for (const auto& [slot, held_as, content] : captures) {
    // A function that is known by its name may have changed in a reload.
    if (!variables || slot >= variables->nNumUsed)
      throw code_clash{"its variables have changed"};
    auto* const variable = &variables->arData[slot].val;
    auto decoded = held_as == capture::form::undefined ? owned{} : decode(content);
    zval_ptr_dtor_nogc(variable); // A static variable's initial value.
    decoded.move_to(variable);
    if (held_as == capture::form::reference)
      guarded([&] { ZVAL_MAKE_REF(variable); });
  }
}

} // namespace

zend_class_entry* find_class(const class_reference& wanted) {
  if (wanted.key.empty())
    return nullptr;
  zend_class_entry* type = nullptr;
  if (wanted.anonymous_in) {
    type = these_units().load(wanted.anonymous_in).anonymous_class(wanted.method);
  } else {
    type = find_in<zend_class_entry>(EG(class_table), wanted.key);
    if (type && (type->ce_flags & ZEND_ACC_LINKED))
      return type;
    guarded([&] {
      auto* const name = new_string(wanted.name);
      type = zend_lookup_class(name);
      zend_string_release(name);
    });
    check_exception();
  }
  if (!type)
    throw code_clash{"class " + wanted.name + " is missing"};
  return type;
}

owned unpack_closure(const packed_closure& packed) {
  const auto& what = *packed.what;
  auto* const scope = find_class(what.scope);
  auto* const called_scope = find_class(what.called_scope);
  auto* const function = find_function(what, scope);
  const auto create = what.function_key.empty() ? zend_create_closure : zend_create_fake_closure;

  owned closure;
  guarded([&] { create(closure.get(), function, scope, called_scope, nullptr); });
  if (!packed.captures.empty())
    unpack_captures(packed.captures,
                    zend_get_closure_method_def(Z_OBJ_P(closure.get()))->op_array.static_variables);
  return closure;
}

} // namespace troupe::php
