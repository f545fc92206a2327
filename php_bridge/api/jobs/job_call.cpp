// From the name in a job to a call.

#include "actors/remote/record.hpp"
#include "php_bridge/api/executors/attribute_reading.hpp"
#include "php_bridge/api/executors/executor_names.hpp"
#include "php_bridge/api/jobs/jobs.hpp"
#include "php_bridge/engine/objects.hpp"
#include "php_bridge/transfer/values.hpp"

namespace troupe::php {
namespace {

thread_local const zend_function* being_entered = nullptr;

zend_function* function_in(const HashTable& table, std::string_view name) {
  return static_cast<zend_function*>(zend_hash_str_find_ptr_lc(&table, name.data(), name.size()));
}

} // namespace

zend_class_entry& class_named(std::string_view name) {
  const owned text{name};
  zend_class_entry* type = nullptr;
  guarded([&] { type = zend_lookup_class(Z_STR_P(text.get())); });
  check_exception();
  if (!type)
    raise(zend_ce_error, '"' + std::string{name} +
                             "\" was not found; have async.bootstrap load it, or its autoloader");
  return *type;
}

owned instance_of(zend_class_entry& type) {
  if (auto found = from_container(view(type.name)); found && Z_TYPE_P(found->get()) == IS_OBJECT)
    return std::move(*found);
  if (type.constructor && type.constructor->common.required_num_args > 0)
    raise(zend_ce_error,
          "the constructor of " + std::string{view(type.name)} +
              " needs arguments; give Executors::useContainer() a container that has it");
  owned made;
  guarded([&] { object_init_with_constructor(made.get(), &type, 0, nullptr, nullptr); });
  check_exception();
  return made;
}

owned arguments_of(const jobs::record& one) {
  auto decoded =
      one.arguments.empty() ? owned::array() : decode(remote::from_stored(one.arguments));
  if (Z_TYPE_P(decoded.get()) != IS_ARRAY)
    raise(queue_exception, "the job's arguments are damaged");
  return decoded;
}

void call_job(const jobs::record& one) {
  const auto name = std::string_view{one.call}.substr(one.call.starts_with('\\') ? 1 : 0);
  const auto colons = name.find("::");
  auto* function = colons == name.npos ? function_in(*EG(function_table), name) : nullptr;
  auto* type = function ? nullptr : &class_named(name.substr(0, colons));
  owned object;
  if (type) {
    const auto method = colons == name.npos ? "__invoke" : name.substr(colons + 2);
    const auto* declared = function_in(type->function_table, method);
    if (!declared || !(declared->common.fn_flags & ZEND_ACC_STATIC)) {
      object = instance_of(*type);
      type = Z_OBJCE_P(object.get());
    }
    function = function_in(type->function_table, method);
    if (!function || (function->common.fn_flags & ZEND_ACC_ABSTRACT) ||
        !((function->common.fn_flags & ZEND_ACC_PUBLIC) ||
          find_attribute(function->common.attributes, async_names)))
      raise(zend_ce_error,
            std::string{view(type->name)} + " has no public method " + std::string{method});
  }

  auto arguments = arguments_of(one);
  auto* self = Z_ISUNDEF_P(object.get()) || (function->common.fn_flags & ZEND_ACC_STATIC)
                   ? nullptr
                   : Z_OBJ_P(object.get());
  being_entered = function;
  guarded([&] {
    zend_call_known_function(function, self, type, nullptr, 0, nullptr, Z_ARR_P(arguments.get()));
  });
  being_entered = nullptr;
  check_exception();
}

bool is_entered_by_job(const zend_function& method) noexcept {
  return being_entered == &method && std::exchange(being_entered, nullptr);
}

} // namespace troupe::php
