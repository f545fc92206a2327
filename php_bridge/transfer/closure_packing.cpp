#include "php_bridge/engine/tables.hpp"
#include "php_bridge/transfer/class_log.hpp"
#include "php_bridge/transfer/closure_code.hpp"
#include "php_bridge/transfer/values.hpp"

#include <boost/container_hash/hash.hpp>
#include <zend_closures.h>

#include <algorithm>
#include <tuple>

namespace troupe::php {
namespace {

struct described {
  std::shared_ptr<const closure_code> what;
  bool uses_this = false;
};

/// The tag, the two scopes, and the name that a callable was made from.
using closure_key = std::tuple<code_version, std::uintptr_t, const void*, const void*, const void*>;

thread_local std::unordered_map<closure_key, described, boost::hash<closure_key>> closures;

[[noreturn]] void refuse(const std::string& cause) {
  throw closure_refusal{"oxphp_async(): " + cause};
}

bool uses_this(const zend_op_array& code) noexcept {
  return (code.fn_flags & ZEND_ACC_USES_THIS) ||
         std::ranges::any_of(inner_functions(code), [](const zend_op_array* inner) {
           return (inner->fn_flags & ZEND_ACC_CLOSURE) && !(inner->fn_flags & ZEND_ACC_STATIC) &&
                  uses_this(*inner);
         });
}

class_reference refer_to(const zend_class_entry* type) {
  if (!type)
    return {};
  class_reference reference{std::string{view(type->name)}, key_of(type->name)};
  if ((type->ce_flags & ZEND_ACC_ANON_CLASS) && !(type->ce_flags & ZEND_ACC_PRELOADED)) {
    reference.anonymous_in = this_class_log().source_of(*type);
    reference.method = tag_of(*type).ordinal;
    if (reference.method == 0)
      refuse("the closure is bound to an anonymous class that has no method; name the class");
  }
  return reference;
}

described describe(const zend_op_array& code, const zend_class_entry* called_scope) {
  closure_code made{.scope = refer_to(code.scope), .called_scope = refer_to(called_scope)};
  if (code.fn_flags & ZEND_ACC_FAKE_CLOSURE) {
    made.function_key = key_of(code.function_name);
    return {std::make_shared<const closure_code>(std::move(made)), true};
  }
  made.code = this_class_log().source_of(code);
  if (!made.code && !(code.fn_flags & ZEND_ACC_PRELOADED))
    refuse("another program compiled " + std::string{view(code.filename)} +
           "; empty opcache.file_cache");
  made.ordinal = made.code ? tag_of(code).ordinal : reinterpret_cast<std::uintptr_t>(code.opcodes);
  return {std::make_shared<const closure_code>(std::move(made)), uses_this(code)};
}

const described& find_or_describe(const zend_op_array& code, const zend_class_entry* called_scope) {
  const auto [version, ordinal] = tag_of(code);
  const closure_key key{version, version ? ordinal : reinterpret_cast<std::uintptr_t>(code.opcodes),
                        code.scope, called_scope,
                        code.fn_flags & ZEND_ACC_FAKE_CLOSURE ? code.function_name : nullptr};
  if (const auto found = closures.find(key); found != closures.end())
    return found->second;
  return closures.emplace(key, describe(code, called_scope)).first->second;
}

bool is_use_variable(const zend_op_array& code, std::uint32_t slot) noexcept {
  constexpr std::uint32_t lexical = ZEND_BIND_EXPLICIT | ZEND_BIND_IMPLICIT;
  return std::ranges::any_of(std::span{code.opcodes, code.last}, [&](const zend_op& step) {
    return step.opcode == ZEND_BIND_STATIC && (step.extended_value & lexical) &&
           step.extended_value / sizeof(Bucket) == slot;
  });
}

[[noreturn]] void refuse_capture(const zend_string* name, const value_refusal& refusal) {
  const auto variable = "$" + std::string{view(name)} + " holds " + refusal.describe();
  if (refusal.why == value_refusal::kind::object)
    throw closure_refusal{"Cannot pass object values in use-vars to async closure: " + variable};
  if (refusal.why == value_refusal::kind::resource)
    throw closure_refusal{"Cannot pass resource values in use-vars to async closure: " + variable};
  throw closure_refusal{"Cannot pass this value in use-vars to async closure: " + variable};
}

std::vector<capture> pack_captures(const zend_op_array& code, statics treatment) {
  std::vector<capture> captures;
  if (!code.static_variables || (code.fn_flags & ZEND_ACC_FAKE_CLOSURE))
    return captures;
  const auto variables = buckets(*code.static_variables);
  captures.reserve(variables.size());
  for (std::uint32_t slot = 0; slot < variables.size(); ++slot) {
    const auto& held = variables[slot].val;
    if (treatment == statics::reset && !is_use_variable(code, slot))
      continue;
    auto& packed = captures.emplace_back(capture{slot});
    if (Z_ISUNDEF(held))
      continue;
    packed.held_as = Z_ISREF(held) ? capture::form::reference : capture::form::plain;
    if (const auto refusal = encode(Z_ISREF(held) ? *Z_REFVAL(held) : held, packed.content))
      refuse_capture(variables[slot].key, *refusal);
  }
  return captures;
}

} // namespace

packed_closure pack_closure(zend_object* closure, statics treatment) {
  zend_class_entry* called_scope = nullptr;
  zend_function* function = nullptr;
  zend_object* bound = nullptr;
  closure->handlers->get_closure(closure, &called_scope, &function, &bound, true);

  if (function->type != ZEND_USER_FUNCTION)
    refuse("the closure must be user-defined, and " +
           std::string{view(function->common.function_name)} +
           "() is built in or magic; call it from a closure of your own");
  const auto& found = find_or_describe(function->op_array, called_scope);
  if (bound && found.uses_this)
    refuse("the closure uses $this, which cannot leave its thread; copy what the task needs "
           "into variables, or call a static method");

  return {found.what, pack_captures(function->op_array, treatment)};
}

void forget_closure_code() noexcept {
  if (!closures.empty())
    closures.clear();
}

} // namespace troupe::php
