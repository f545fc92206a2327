#include "php_bridge/api/executors/concurrent.hpp"
#include "php_bridge/api/executors/executor.hpp"
#include "php_bridge/api/executors/future.hpp"
#include "php_bridge/engine/object_with.hpp"
#include "php_bridge/engine/objects.hpp"
#include "php_bridge/transfer/failures.hpp"

#include <futures_arginfo.h>
#include <spdlog/fmt/fmt.h>
#include <zend_closures.h>

extern "C" {
#include <spl/spl_exceptions.h>
}

#include <span>

using namespace troupe;
using namespace troupe::php;
using phase = future::phase;

namespace {

void wrap(const owned& wrapper, const zval* cause) {
  const auto failure = describe_exception(*Z_OBJ_P(cause));
  set_property(wrapper, zend_ce_exception, "message",
               owned{failure.class_name + ": " + failure.message});
  set_property(wrapper, zend_ce_exception, "code", owned{failure.code});
  set_property(wrapper, zend_ce_exception, "previous", owned{*cause});
}

owned value_of(future& pending, std::optional<double> timeout) {
  if (!pending.is_done() && pending.wait(deadline_from(timeout)) == wait_end::timed_out)
    raise(concurrent_classes.timeout_exception,
          fmt::format("Future did not complete within {:.3f} second(s)", *timeout));
  if (pending.now() == phase::cancelled)
    raise(concurrent_classes.cancellation_exception, "Task was cancelled");
  auto outcome = pending.outcome();
  if (pending.now() == phase::failed) {
    auto wrapper = new_exception(concurrent_classes.execution_exception, "");
    wrap(wrapper, outcome.get());
    raise(std::move(wrapper));
  }
  return outcome;
}

/// One of this file's functions as a Closure, which PHP code cannot name.
owned closure_of(zif_handler body) {
  zend_function function{};
  function.type = ZEND_INTERNAL_FUNCTION;
  function.common.function_name = ZSTR_KNOWN(ZEND_STR_MAGIC_INVOKE);
  function.internal_function.handler = body;
  owned made;
  guarded([&] { zend_create_closure(made.get(), &function, nullptr, nullptr, nullptr); });
  return made;
}

ZEND_NAMED_FUNCTION(call_for_nothing) {
  native([&] { call_method(ZEND_CALL_ARG(execute_data, 1), "__invoke"); });
  RETURN_NULL();
}

ZEND_NAMED_FUNCTION(call_for_value_of) {
  native([&] { unwrapped_value_of(ZEND_CALL_ARG(execute_data, 1)).move_to(return_value); });
}

owned submit_to(const zval* given, std::initializer_list<zval> arguments) {
  return call_method((given ? owned{*given} : common_executor()).get(), "submit", arguments);
}

void run_on_executor(INTERNAL_FUNCTION_PARAMETERS, bool keeps_value) {
  zend_fcall_info task;
  zend_fcall_info_cache unused;
  zval* executor = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 2)
    Z_PARAM_FUNC(task, unused)
    Z_PARAM_OPTIONAL
    Z_PARAM_OBJECT_OF_CLASS_OR_NULL(executor, concurrent_classes.executor_service)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    const auto closure = as_closure(task.function_name);
    auto* built_in = executor ? executor::in(executor) : nullptr;
    if (!keeps_value && !built_in)
      return submit_to(executor, {*closure_of(call_for_nothing).get(), *closure.get()})
          .move_to(return_value);
    // A thread executor takes only the application's own closures, so it cannot be done that way.
    submit_to(executor, {*closure.get()}).move_to(return_value);
    if (!keeps_value)
      future::of(return_value).drop_value();
  });
}

void settle(INTERNAL_FUNCTION_PARAMETERS, phase how) {
  zval* outcome = nullptr;
  if ((how == phase::failed
           ? zend_parse_parameters(ZEND_NUM_ARGS(), "O", &outcome, zend_ce_throwable)
           : zend_parse_parameters(ZEND_NUM_ARGS(), "z", &outcome)) != SUCCESS)
    return;
  native([&] {
    if (Z_TYPE_P(ZEND_THIS) == IS_OBJECT) {
      RETVAL_BOOL(future::of(ZEND_THIS).settle(how, owned{*outcome}));
    } else {
      future::make().move_to(return_value);
      future::of(return_value).settle(how, owned{*outcome});
    }
  });
}

HashTable* list_for_collector(zend_object* object, zval** table, int* count) {
  auto* found = zend_get_gc_buffer_create();
  object_with<future>::of(object).list_for_collector(found);
  zend_get_gc_buffer_use(found, table, count);
  return nullptr;
}

} // namespace

owned troupe::php::unwrapped_value_of(const zval* any_future) {
  owned value;
  if (!contained([&] { value = call_method(any_future, "get"); }))
    throw bailout{};
  if (EG(exception) &&
      instanceof_function(EG(exception)->ce, concurrent_classes.execution_exception)) {
    auto wrapper = catch_exception();
    auto cause = call_method(wrapper.get(), "getprevious");
    raise(std::move(Z_TYPE_P(cause.get()) == IS_OBJECT ? cause : wrapper));
  }
  check_exception();
  return value;
}

#define FUTURE_METHOD(name) ZEND_METHOD(Troupe_Concurrent_CompletableFuture, name)

FUTURE_METHOD(completedFuture) {
  settle(INTERNAL_FUNCTION_PARAM_PASSTHRU, phase::completed);
}

FUTURE_METHOD(failedFuture) {
  settle(INTERNAL_FUNCTION_PARAM_PASSTHRU, phase::failed);
}

FUTURE_METHOD(complete) {
  settle(INTERNAL_FUNCTION_PARAM_PASSTHRU, phase::completed);
}

FUTURE_METHOD(completeExceptionally) {
  settle(INTERNAL_FUNCTION_PARAM_PASSTHRU, phase::failed);
}

FUTURE_METHOD(supplyAsync) {
  run_on_executor(INTERNAL_FUNCTION_PARAM_PASSTHRU, true);
}

FUTURE_METHOD(runAsync) {
  run_on_executor(INTERNAL_FUNCTION_PARAM_PASSTHRU, false);
}

FUTURE_METHOD(allOf) {
  zval* given = nullptr;
  uint32_t count = 0;
  ZEND_PARSE_PARAMETERS_START(0, -1)
    Z_PARAM_VARIADIC('*', given, count)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    std::vector<owned> inputs;
    for (const auto& each : std::span{given, count}) {
      if (Z_TYPE(each) != IS_OBJECT ||
          !instanceof_function(Z_OBJCE(each), concurrent_classes.future))
        raise(zend_ce_type_error,
              fmt::format("CompletableFuture::allOf(): Argument #{} must be a Future, {} given",
                          inputs.size() + 1, zend_zval_value_name(&each)));
      // The application's own kind of future can only be waited for, which takes a fiber.
      inputs.push_back(Z_OBJCE(each) == concurrent_classes.completable_future
                           ? owned{each}
                           : submit_to(nullptr, {*closure_of(call_for_value_of).get(), each}));
    }
    auto all = future::make();
    future::gather(all, std::move(inputs));
    all.move_to(return_value);
  });
}

FUTURE_METHOD(get) {
  double timeout = 0;
  bool is_unlimited = true;
  ZEND_PARSE_PARAMETERS_START(0, 1)
    Z_PARAM_OPTIONAL
    Z_PARAM_DOUBLE_OR_NULL(timeout, is_unlimited)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    value_of(future::of(ZEND_THIS), is_unlimited ? std::nullopt : std::optional{timeout})
        .move_to(return_value);
  });
}

FUTURE_METHOD(join) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { value_of(future::of(ZEND_THIS), std::nullopt).move_to(return_value); });
}

FUTURE_METHOD(isDone) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(future::of(ZEND_THIS).is_done());
}

FUTURE_METHOD(isCancelled) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(future::of(ZEND_THIS).now() == phase::cancelled);
}

FUTURE_METHOD(isCompletedExceptionally) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(future::of(ZEND_THIS).now() == phase::failed);
}

FUTURE_METHOD(failure) {
  ZEND_PARSE_PARAMETERS_NONE();
  if (auto& self = future::of(ZEND_THIS); self.now() == phase::failed)
    self.outcome().move_to(return_value);
}

FUTURE_METHOD(cancel) {
  bool may_interrupt = false;
  ZEND_PARSE_PARAMETERS_START(0, 1)
    Z_PARAM_OPTIONAL
    Z_PARAM_BOOL(may_interrupt)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { RETVAL_BOOL(future::of(ZEND_THIS).cancel(may_interrupt)); });
}

FUTURE_METHOD(whenComplete) {
  zval* action = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_OBJECT_OF_CLASS(action, zend_ce_closure)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { future::of(ZEND_THIS).when_done(owned{*action}); });
  RETURN_COPY(ZEND_THIS);
}

ZEND_METHOD(Troupe_Concurrent_ExecutionException, __construct) {
  zval* cause = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_OBJECT_OF_CLASS(cause, zend_ce_throwable)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    owned self;
    ZVAL_OBJ_COPY(self.get(), Z_OBJ_P(ZEND_THIS));
    wrap(self, cause);
  });
}

void troupe::php::register_futures_api() {
  auto& classes = concurrent_classes;
  classes.future = with_winter_alias(register_class_Troupe_Concurrent_Future());
  classes.completable_future =
      with_winter_alias(register_class_Troupe_Concurrent_CompletableFuture(classes.future));
  object_with<future>::attach_to(classes.completable_future).get_gc = list_for_collector;

  auto* base = spl_ce_RuntimeException;
  classes.execution_exception =
      with_winter_alias(register_class_Troupe_Concurrent_ExecutionException(base));
  classes.timeout_exception =
      with_winter_alias(register_class_Troupe_Concurrent_TimeoutException(base));
  classes.cancellation_exception =
      with_winter_alias(register_class_Troupe_Concurrent_CancellationException(base));
  classes.rejected_exception =
      with_winter_alias(register_class_Troupe_Concurrent_RejectedExecutionException(base));
}
