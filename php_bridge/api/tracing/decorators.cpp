#include "php_bridge/api/tracing/decorators.hpp"

#include "actors/code/decorator_names.hpp"
#include "actors/workers/worker.hpp"
#include "config/text.hpp"
#include "php_bridge/api/tracing/tracing_api.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/backtrace.hpp"
#include "php_bridge/engine/object_with.hpp"
#include "php_bridge/engine/objects.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/fibers/background_context.hpp"
#include "php_bridge/tracing/tracing.hpp"

#include <zend_attributes.h>
#include <zend_generators.h>
#include <zend_interfaces.h>

#include <map>
#include <memory>
#include <tuple>
#include <unordered_map>

namespace troupe::php {
namespace {

constexpr std::size_t deepest_nesting = 256;

decorator_types types{};

struct release_attributes {
  void operator()(HashTable* list) const noexcept { zend_hash_release(list); }
};

struct instance {
  owned object;
  /// Or else `eval`'s code could be freed, and an attribute with other arguments take the address.
  std::unique_ptr<HashTable, release_attributes> kept;
};

/// What one request, task or job has of decorators.
struct in_use {
  /// By the function's code, its class (a trait's code has many) and the attribute.
  std::map<std::tuple<const void*, const zend_class_entry*, const zend_attribute*>, instance>
      instances;
  /// Calls on different fibers are not nested.
  std::map<const zend_fiber_context*, std::size_t> depths;
};

/// Never destroyed with anything in it: its values are on PHP's heap.
thread_local std::unordered_map<const context*, in_use> by_context;

bool is_trace(const zend_attribute& attribute) noexcept {
  return view(attribute.lcname) == R"(oxphp\apm\trace)";
}

/// Closures are named `{closure...}`, and property hooks `$name::get`.
bool is_method(const zend_function& function) noexcept {
  const char first = ZSTR_VAL(function.common.function_name)[0];
  return function.common.scope && first != '{' && first != '$';
}

bool has_code_of(zend_class_entry& trait, const zend_function& method) noexcept {
  for (std::uint32_t index = 0; index < trait.function_table.nNumUsed; ++index)
    if (const auto& each = trait.function_table.arData[index].val;
        !Z_ISUNDEF(each) && Z_FUNC(each)->op_array.opcodes == method.op_array.opcodes)
      return true;
  return false;
}

/// Visits the attributes of the traits through which `user` has `method`.
bool any_in_traits(const zend_class_entry& user, const zend_function& method, const auto& visit) {
  for (const auto& name : std::span{user.trait_names, user.num_traits}) {
    auto* trait = static_cast<zend_class_entry*>(zend_hash_find_ptr(EG(class_table), name.lc_name));
    if (trait && ((trait->attributes && has_code_of(*trait, method) && visit(trait->attributes)) ||
                  any_in_traits(*trait, method, visit)))
      return true;
  }
  return false;
}

/// Those that act on a call, in the order written: the class's, a trait's, and the function's own.
/// `visit` may end it with true.
bool any_decorator(const zend_function& function, auto visit) {
  const auto& common = context::current()->home().common();
  const bool traces = common.tracer.has_apm();
  if (!traces && common.decorators.is_empty())
    return false;
  const auto any_in = [&](HashTable* list) {
    for (std::uint32_t index = 0; list && index < list->nNumUsed; ++index) {
      auto& each = *static_cast<zend_attribute*>(Z_PTR_P(ZEND_HASH_ELEMENT(list, index)));
      // An offset means a parameter's.
      if (each.offset == 0 &&
          (is_trace(each) ? traces : common.decorators.has(view(each.lcname))) &&
          visit(*list, each))
        return true;
    }
    return false;
  };
  if (const auto* scope = function.common.scope;
      is_method(function) &&
      (any_in(scope->attributes) || ((function.common.fn_flags & ZEND_ACC_TRAIT_CLONE) &&
                                     any_in_traits(*scope, function, any_in))))
    return true;
  return any_in(function.common.attributes);
}

owned instance_for(const zend_function& function, HashTable& list, zend_attribute& attribute) {
  const std::tuple key{function.op_array.opcodes, function.common.scope, &attribute};
  const auto& known = by_context[context::current()].instances;
  if (const auto found = known.find(key); found != known.end())
    return owned{*found->second.object.get()};
  owned made;
  guarded([&] {
    if (auto* type =
            zend_fetch_class_by_name(attribute.name, attribute.lcname, ZEND_FETCH_CLASS_EXCEPTION))
      zend_get_attribute_object(made.get(), type, &attribute, function.common.scope,
                                function.op_array.filename);
  });
  check_exception();
  GC_TRY_ADDREF(&list);
  instance fresh{std::move(made), {&list, {}}};
  // Another fiber may have been first, if the constructor waited.
  auto& instances = by_context[context::current()].instances;
  return owned{*instances.try_emplace(key, std::move(fresh)).first->second.object.get()};
}

owned arguments_of(zend_execute_data& frame) {
  const auto& code = frame.func->op_array;
  auto all = owned::array();
  for (std::uint32_t index = 0; index < ZEND_CALL_NUM_ARGS(&frame); ++index) {
    const auto place =
        index < code.num_args ? index : code.last_var + code.T + index - code.num_args;
    const zval* each = ZEND_CALL_VAR_NUM(&frame, place);
    ZVAL_DEREF(each);
    all.append(owned{Z_ISUNDEF_P(each) ? EG(uninitialized_zval) : *each});
  }
  if (ZEND_CALL_INFO(&frame) & ZEND_CALL_HAS_EXTRA_NAMED_PARAMS) {
    for (const auto& named :
         std::span{frame.extra_named_params->arData, frame.extra_named_params->nNumUsed})
      all.append(owned{Z_ISREF(named.val) ? *Z_REFVAL(named.val) : named.val});
  }
  return all;
}

owned context_for(zend_execute_data& frame) {
  auto& running = *context::current();
  const auto& function = frame.func->common;
  const auto target = name_of(*frame.func);
  const auto name = view(function.function_name);
  const bool is_method = function.scope && !name.starts_with('{');
  auto made = new_object(types.context);
  const auto set = [&](std::string_view property, auto content) {
    set_property(made, types.context, property, owned{std::move(content)});
  };
  set("target", std::string_view{target});
  set("class", is_method ? view(function.scope->name) : "");
  set("method", is_method ? name : "");
  set("function", is_method ? "" : name);
  set("objectId", zend_long{Z_TYPE(frame.This) == IS_OBJECT ? Z_OBJ_HANDLE(frame.This) : 0});
  set("requestId", running.logged_request_id());
  set("traceId", std::string_view{tracing::in_hex(running.place_in_trace().trace)});
  set("params", arguments_of(frame));
  return made;
}

/// One call of a decorated function.
class decoration {
public:
  void enter(zend_execute_data& frame) {
    runner_ = context::current();
    any_decorator(*frame.func, [&](HashTable& list, zend_attribute& each) {
      begin(frame, list, each);
      return false;
    });
    if (frame.func->common.fn_flags & ZEND_ACC_GENERATOR) {
      generator_ = reinterpret_cast<const zend_generator*>(frame.return_value);
      generator_handle_ = generator_->std.handle;
      // It may now be suspended among any number of others.
      end_nesting();
      return;
    }
    if (!frame.return_value)
      frame.return_value = unwanted_result_.get();
    frame_ = &frame;
    caller_ = frame.prev_execute_data;
    function_ = frame.func;
  }

  /// Any exception that is pending stays so, behind those that decorators throw.
  void leave() {
    end_nesting();
    let_go_of_running_frame();
    if (const auto* result = EG(exception) ? nullptr : result_of_call();
        result && !Z_ISUNDEF_P(context_.get()))
      set_property(context_, types.context, "result", owned{*result});
    for (; !begun_.empty(); begun_.pop_back())
      end(begun_.back());
  }

  /// A suspended generator may be in a cycle with its own arguments.
  void list_values(zend_get_gc_buffer* to) {
    zend_get_gc_buffer_add_zval(to, context_.get());
    for (auto& each : begun_)
      zend_get_gc_buffer_add_zval(to, each.decorator.get());
  }

private:
  /// One or the other.
  struct step {
    owned decorator{};
    tracing::open_spans::number span = 0;
  };

  void begin_nesting() {
    if (fiber_)
      return;
    fiber_ = EG(current_fiber_context);
    if (++by_context[runner_].depths[fiber_] > deepest_nesting)
      raise(types.overflow, "More than 256 calls of decorated functions are nested");
  }

  void end_nesting() noexcept {
    const auto own = by_context.find(runner_);
    if (!fiber_ || own == by_context.end())
      return;
    auto& depths = own->second.depths;
    if (const auto depth = depths.find(std::exchange(fiber_, nullptr));
        depth != depths.end() && --depth->second == 0)
      depths.erase(depth);
  }

  /// `$$name` can end the hidden variable early. The result must not then be written into us.
  void let_go_of_running_frame() noexcept {
    if (!frame_ || EG(current_execute_data) == caller_)
      return;
    for (auto* each = EG(current_execute_data); each; each = each->prev_execute_data)
      if (each == frame_ && each->return_value == unwanted_result_.get())
        each->return_value = nullptr;
  }

  void begin(zend_execute_data& frame, HashTable& list, zend_attribute& attribute) {
    // Turning tracing on must not make a deep recursion fail.
    if (!is_trace(attribute))
      begin_nesting();
    auto instance = instance_for(*frame.func, list, attribute);
    if (is_trace(attribute)) {
      const auto name = property(instance.get(), "name");
      begun_.push_back({.span = spans_for_application()->start(Z_TYPE_P(name.get()) == IS_STRING
                                                                   ? Z_STRVAL_P(name.get())
                                                                   : name_of(*frame.func))});
      return;
    }
    if (Z_ISUNDEF_P(context_.get()))
      context_ = context_for(frame);
    call_method(instance.get(), "before", {*context_.get()});
    begun_.push_back({std::move(instance)});
  }

  void end(step& last) {
    auto* const pending = EG(exception);
    // A generator can outlive its request, and in the next the number means another span.
    if (auto* spans =
            last.span != 0 && runner_ == context::current() ? spans_for_application() : nullptr) {
      if (pending && !is_exit(pending))
        spans->change(last.span,
                      [&](auto& own) { record_exception(spans->owner(), own, *pending); });
      spans->end(last.span);
    }
    if (Z_ISUNDEF_P(last.decorator.get()) || (pending && is_exit(pending)))
      return;
    // As the engine does around a destructor.
    if (auto* caller = EG(current_execute_data);
        pending && caller && caller->func && ZEND_USER_CODE(caller->func->type))
      zend_rethrow_exception(caller);
    const auto* const thrown_at = EG(opline_before_exception);
    EG(exception) = nullptr;
    guarded([&] {
      zend_call_method_with_1_params(Z_OBJ_P(last.decorator.get()), nullptr, nullptr, "after",
                                     nullptr, context_.get());
      if (!pending)
        return;
      EG(opline_before_exception) = thrown_at;
      if (!EG(exception))
        EG(exception) = pending;
      else if (is_exit(EG(exception)))
        OBJ_RELEASE(pending);
      else
        zend_exception_set_previous(EG(exception), pending);
    });
  }

  /// The engine frees a function's variables once it has the result, and before the frame. If
  /// something else has kept this object alive, the frame is gone.
  [[nodiscard]] const zval* result_of_call() const noexcept {
    if (generator_)
      return result_of_generator();
    const auto* const start = reinterpret_cast<const zval*>(frame_);
    if (EG(current_execute_data) != caller_ || start < ZEND_VM_STACK_ELEMENTS(EG(vm_stack)) ||
        start >= EG(vm_stack_top) || frame_->func != function_ || !frame_->return_value)
      return nullptr;
    const zval* result = frame_->return_value;
    ZVAL_DEREF(result);
    return Z_ISUNDEF_P(result) ? &EG(uninitialized_zval) : result;
  }

  [[nodiscard]] const zval* result_of_generator() const noexcept {
    const auto* const object = EG(objects_store).object_buckets[generator_handle_];
    if (object != &generator_->std || object->ce != zend_ce_generator ||
        Z_ISUNDEF(generator_->retval))
      return nullptr;
    return &generator_->retval;
  }

  const context* runner_ = nullptr;
  /// Set while this call counts towards the limit.
  const zend_fiber_context* fiber_ = nullptr;
  const zend_generator* generator_ = nullptr;
  std::uint32_t generator_handle_ = 0;
  const zend_execute_data* frame_ = nullptr;
  const zend_execute_data* caller_ = nullptr;
  const zend_function* function_ = nullptr;
  owned unwanted_result_;
  owned context_;
  std::vector<step> begun_;
};

using decoration_object = object_with<decoration>;

/// Null unless PHP code called us.
zend_execute_data* caller_of(zend_execute_data* own) noexcept {
  auto* caller = own->prev_execute_data;
  return context::current() && caller && caller->func && caller->func->type == ZEND_USER_FUNCTION &&
                 caller->func->common.function_name
             ? caller
             : nullptr;
}

} // namespace

bool has_decorators() noexcept {
  return !by_context.empty();
}

void forget_decorators() {
  native([] { std::ignore = by_context.extract(context::current()); });
}

void install_decorators(const decorator_types& registered) {
  types = registered;
  auto& handlers = decoration_object::attach_to(types.decoration);
  handlers.dtor_obj = [](zend_object* self) {
    native([self] { decoration_object::of(self).leave(); });
  };
  handlers.get_gc = [](zend_object* self, zval** values, int* count) -> HashTable* {
    auto* const buffer = zend_get_gc_buffer_create();
    decoration_object::of(self).list_values(buffer);
    zend_get_gc_buffer_use(buffer, values, count);
    return nullptr;
  };
  background_context::at_each_end([] {
    if (has_decorators())
      forget_decorators();
  });
}

} // namespace troupe::php

using namespace troupe;
using namespace troupe::php;

ZEND_FUNCTION(oxphp_register_decorator) {
  zend_string* name = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &name) != SUCCESS)
    return;
  const auto* type = zend_lookup_class(name);
  if (EG(exception))
    return;
  const char* fault = nullptr;
  if (!type)
    fault = "was not found";
  else if (!instanceof_function(type, types.contract))
    fault = R"(does not implement OxPHP\Decorator\AttributeInterface)";
  else if (!zend_get_attribute_str(type->attributes, ZEND_STRL("attribute")))
    fault = "has no #[Attribute]";
  RETVAL_BOOL(!fault);
  if (fault)
    return php_error_docref(nullptr, E_WARNING, "Class \"%s\" %s", ZSTR_VAL(name), fault);
  native([&] { this_worker().common().decorators.add(lower_case(view(type->name))); });
}

ZEND_FUNCTION(Troupe_Internal_is_decorated) {
  const auto* caller = caller_of(execute_data);
  RETURN_BOOL(caller && any_decorator(*caller->func, [](const auto&...) { return true; }));
}

ZEND_FUNCTION(Troupe_Internal_decorate) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    auto* caller = caller_of(execute_data);
    if (!caller)
      raise(zend_ce_error, "Only a decorated function can call this");
    auto made = new_object(types.decoration);
    decoration_object::of(Z_OBJ_P(made.get())).enter(*caller);
    made.move_to(return_value);
  });
}

ZEND_FUNCTION(Troupe_Internal_without_decoration) {
  zval* variables = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "z", &variables) != SUCCESS)
    return;
  RETVAL_COPY(variables);
  // A namespace may have a `get_defined_vars` of its own.
  if (Z_TYPE_P(return_value) != IS_ARRAY)
    return;
  for (const auto name : {hidden_variable, std::string_view{""}}) {
    const auto* found = zend_hash_str_find(Z_ARR_P(return_value), name.data(), name.size());
    if (found && Z_TYPE_P(found) == IS_OBJECT && decoration_object::is(Z_OBJ_P(found))) {
      SEPARATE_ARRAY(return_value);
      zend_hash_str_del(Z_ARR_P(return_value), name.data(), name.size());
    }
  }
}

ZEND_METHOD(Troupe_Internal_Decoration, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
}

ZEND_METHOD(OxPHP_Decorator_Context, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
}

TROUPE_GETTER(OxPHP_Decorator_Context, getParams, "params")

ZEND_METHOD(OxPHP_Decorator_Context, getResult) {
  ZEND_PARSE_PARAMETERS_NONE();
  zval unused;
  RETURN_COPY(
      zend_read_property(types.context, Z_OBJ_P(ZEND_THIS), ZEND_STRL("result"), true, &unused));
}

ZEND_METHOD(OxPHP_Decorator_Context, hasResult) {
  ZEND_PARSE_PARAMETERS_NONE();
  const auto* info = find_in<zend_property_info>(&types.context->properties_info, "result");
  RETURN_BOOL(!Z_ISUNDEF_P(OBJ_PROP(Z_OBJ_P(ZEND_THIS), info->offset)));
}
