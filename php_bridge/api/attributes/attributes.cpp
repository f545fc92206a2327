#include "php_bridge/api/attributes/async_methods.hpp"
#include "php_bridge/api/executors/attribute_reading.hpp"
#include "php_bridge/api/executors/concurrent.hpp"
#include "php_bridge/api/executors/executor.hpp"
#include "php_bridge/api/executors/executor_names.hpp"
#include "php_bridge/api/executors/future.hpp"
#include "php_bridge/api/jobs/jobs.hpp"
#include "php_bridge/engine/startup.hpp"

#include <attributes_arginfo.h>
#include <zend_closures.h>

extern "C" {
#include <spl/spl_exceptions.h>
}

using namespace troupe;
using namespace troupe::php;

namespace {

void set_name(zend_execute_data* execute_data, std::string_view property, zend_string* given) {
  zval content;
  ZVAL_NULL(&content);
  if (given)
    ZVAL_STR(&content, given);
  zend_update_property(Z_OBJCE_P(ZEND_THIS), Z_OBJ_P(ZEND_THIS), property.data(), property.size(),
                       &content);
}

bool is_void(const zend_function& method) noexcept {
  return ZEND_TYPE_CONTAINS_CODE(method.common.arg_info[-1].type, IS_VOID);
}

/// Raises unless it is an #[Async] method.
zend_attribute& async_attribute_of(const zend_function* method) {
  auto* found = method ? find_attribute(method->common.attributes, async_names) : nullptr;
  if (!found)
    raise(zend_ce_error, "Only an #[Async] method can call this function");
  return *found;
}

owned executor_for(const zend_function* method) {
  auto& attribute = async_attribute_of(method);
  const auto name = name_argument(attribute, "executor", method->common.scope);
  return name ? named_executor(*name) : common_executor();
}

/// Nothing unless its attribute has `queue:`, which the compiler allows only by name.
std::optional<std::string> queue_for(const zend_function* method) {
  auto& attribute = async_attribute_of(method);
  if (attribute.argc == 0 || !attribute.args[0].name)
    return std::nullopt;
  return name_argument(attribute, "queue", method->common.scope);
}

/// By the class that was called, unless that has overridden the method.
std::string job_name_of(const zend_execute_data& frame) {
  const auto& method = frame.func->common;
  const auto* type = zend_get_called_scope(const_cast<zend_execute_data*>(&frame));
  const auto* found = static_cast<zend_function*>(
      zend_hash_find_ptr_lc(&type->function_table, method.function_name));
  if (!found || found->common.scope != method.scope)
    type = method.scope;
  if (type->ce_flags & (ZEND_ACC_ANON_CLASS | ZEND_ACC_ENUM) &&
      !(type->ce_flags & ZEND_ACC_ENUM && method.fn_flags & ZEND_ACC_STATIC))
    raise(async_method_exception,
          describe_method(*frame.func) +
              ": a job names its class and makes its own object, "
              "which it cannot do for an anonymous class or an enum's case.");
  return std::string{view(type->name)} + "::" + std::string{view(method.function_name)};
}

owned all_arguments(const zend_execute_data& frame, const zval& in_order) {
  owned arguments{in_order};
  if (ZEND_CALL_INFO(&frame) & ZEND_CALL_HAS_EXTRA_NAMED_PARAMS)
    guarded([&] {
      SEPARATE_ARRAY(arguments.get());
      zend_hash_copy(Z_ARR_P(arguments.get()), frame.extra_named_params, zval_add_ref);
    });
  return arguments;
}

zend_class_entry* as_attribute(zend_class_entry* type, std::uint32_t target) {
  zend_internal_attribute_register(type, target);
  return type;
}

} // namespace

ZEND_METHOD(Troupe_Concurrent_Async, __construct) {
  zend_string* executor = nullptr;
  zend_string* queue = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|S!S!", &executor, &queue) != SUCCESS)
    return;
  set_name(execute_data, "executor", executor);
  set_name(execute_data, "queue", queue);
}

ZEND_METHOD(Troupe_Concurrent_Bean, __construct) {
  zend_string* name = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|S!", &name) == SUCCESS)
    set_name(execute_data, "name", name);
}

ZEND_FUNCTION(Troupe_Concurrent_Internal_is_async_body) {
  ZEND_PARSE_PARAMETERS_NONE();
  const auto* method = EX(prev_execute_data);
  // Winter's own attribute is for Winter to apply.
  if (has_own_winter() && method && method->func &&
      !find_attribute(method->func->common.attributes, async_names))
    RETURN_TRUE;
  if (method && method->func && is_entered_by_job(*method->func))
    RETURN_TRUE;
  const auto* caller = method ? method->prev_execute_data : nullptr;
  // An error handler can be called from that frame too, so the frame says which method it runs.
  RETURN_BOOL(
      caller && caller->func && caller->func->type == ZEND_INTERNAL_FUNCTION &&
      caller->func->internal_function.handler ==
          ZEND_FN(Troupe_Concurrent_Internal_run_async_body) &&
      zend_string_equals(Z_STR_P(ZEND_CALL_ARG(caller, 1)), method->func->common.function_name));
}

ZEND_FUNCTION(Troupe_Concurrent_Internal_submit_async_call) {
  zval* task = nullptr;
  zval* in_order = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "Oa", &task, zend_ce_closure, &in_order) != SUCCESS)
    return;
  native([&] {
    const auto* frame = EX(prev_execute_data);
    if (const auto queue = queue_for(frame ? frame->func : nullptr))
      return push_job(*queue, job_name_of(*frame), *all_arguments(*frame, *in_order).get());
    const auto pool = executor_for(frame->func);
    const auto& method = *frame->func;
    const owned name{view(method.common.function_name)};
    if (const auto* built_in = executor::in(pool.get());
        built_in && built_in->how == executor::style::threads && Z_TYPE(frame->This) == IS_OBJECT)
      raise(async_method_exception, describe_method(method) +
                                        ": $this cannot leave its thread. Make the method static, "
                                        "or name an executor of another type.");

    const auto arguments = all_arguments(*frame, *in_order);
    call_method(pool.get(), is_void(method) ? "execute" : "submit",
                {*task, *name.get(), *arguments.get()})
        .move_to(return_value);
  });
}

ZEND_FUNCTION(Troupe_Concurrent_Internal_run_async_body) {
  zend_string* name = nullptr;
  HashTable* arguments = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "Sh", &name, &arguments) != SUCCESS)
    return;
  native([&] {
    // The task is a closure that the method made, so it has the method's class and object.
    auto* task = EX(prev_execute_data);
    auto* scope = task && task->func ? task->func->common.scope : nullptr;
    zend_function* method = nullptr;
    if (scope)
      method = static_cast<zend_function*>(zend_hash_find_ptr_lc(&scope->function_table, name));
    async_attribute_of(method);
    auto* object = method->common.fn_flags & ZEND_ACC_STATIC ? nullptr : zend_get_this_object(task);
    if (!object && !(method->common.fn_flags & ZEND_ACC_STATIC))
      raise(async_method_exception, describe_method(*method) + ": its executor lost $this. Only a "
                                                               "static method can change threads.");
    owned result;
    guarded([&] {
      zend_call_known_function(method, object, zend_get_called_scope(task), result.get(), 0,
                               nullptr, arguments);
    });
    check_exception();
    if (Z_TYPE_P(result.get()) == IS_OBJECT)
      unwrapped_value_of(result.get()).move_to(return_value);
  });
}

void troupe::php::register_attributes_api() {
  constexpr auto on_method = ZEND_ATTRIBUTE_TARGET_METHOD;
  constexpr auto on_class = ZEND_ATTRIBUTE_TARGET_CLASS;
  register_functions(attributes_functions);
  with_winter_alias(as_attribute(register_class_Troupe_Concurrent_Async(), on_method),
                    "Concurrent\\Async\\Async");
  with_winter_alias(as_attribute(register_class_Troupe_Concurrent_Bean(), on_method),
                    "App\\Attribute\\Bean");
  with_winter_alias(as_attribute(register_class_Troupe_Concurrent_Configuration(), on_class),
                    "App\\Attribute\\Configuration");
  with_winter_alias(as_attribute(register_class_Troupe_Concurrent_EnableAsync(), on_class),
                    "App\\Attribute\\EnableAsync");
  async_method_exception =
      with_winter_alias(register_class_Troupe_Concurrent_AsyncException(spl_ce_LogicException),
                        "Concurrent\\Async\\AsyncException");
  install_async_methods();
}
