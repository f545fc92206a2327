#include "php_bridge/api/executors/concurrent.hpp"
#include "php_bridge/api/executors/executor.hpp"
#include "php_bridge/api/executors/executor_names.hpp"
#include "php_bridge/api/executors/future.hpp"
#include "php_bridge/engine/object_with.hpp"

#include <zend_enum.h>

#include <executors_arginfo.h>

extern "C" {
#include <spl/spl_exceptions.h>
}

#include <span>
#include <string>

using namespace troupe;
using namespace troupe::php;

namespace {

zend_class_entry* policy_enum = nullptr;
zend_class_entry* coroutine_executor = nullptr;
zend_class_entry* fixed_executor = nullptr;
zend_class_entry* deferred_executor = nullptr;
zend_class_entry* thread_executor = nullptr;

zend_object* create_executor(zend_class_entry* type) {
  auto* made = object_with<executor>::create(type);
  object_properties_init(made, type);
  auto& pool = object_with<executor>::of(made);
  if (type == thread_executor)
    pool.how = executor::style::threads;
  if (type == deferred_executor) {
    pool.how = executor::style::deferred;
    pool.limits.limit(1, slots::unlimited);
  }
  return made;
}

void accept(INTERNAL_FUNCTION_PARAMETERS, bool gives_future) {
  zend_fcall_info task;
  zend_fcall_info_cache unused;
  zval* in_order = nullptr;
  uint32_t count = 0;
  HashTable* named = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, -1)
    Z_PARAM_FUNC(task, unused)
    Z_PARAM_VARIADIC_WITH_NAMED(in_order, count, named)
  ZEND_PARSE_PARAMETERS_END();

  native([&] {
    call what{as_closure(task.function_name)};
    if (count > 0 || named) {
      what.arguments = owned::array();
      for (const auto& each : std::span{in_order, count})
        what.arguments.append(owned{each});
      if (named)
        guarded([&] { zend_hash_copy(Z_ARR_P(what.arguments.get()), named, zval_add_ref); });
    }
    auto result = gives_future ? future::make() : owned{};
    executor::submit(ZEND_THIS, std::move(what), result);
    if (gives_future)
      result.move_to(return_value);
  });
}

/// False if the arguments were refused.
bool parse_timeout(zend_execute_data* execute_data, std::optional<double>& timeout) {
  double seconds = 0;
  bool is_null = true;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|d!", &seconds, &is_null) != SUCCESS)
    return false;
  timeout = is_null ? std::nullopt : std::optional{seconds};
  return true;
}

void configure_fixed(zend_execute_data* execute_data, const zval* object) {
  zend_long concurrency = 0;
  zend_long queue = 0;
  zval* policy = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "l|lO", &concurrency, &queue, &policy, policy_enum) !=
      SUCCESS)
    return;
  native([&] {
    auto& pool = executor::of(object);
    if (pool.limits.concurrency() != slots::unlimited)
      raise(zend_ce_error, "Cannot call the constructor twice");
    if (concurrency < 1)
      raise(spl_ce_InvalidArgumentException, "Fixed executor concurrency must be >= 1.");
    if (queue < 0)
      raise(spl_ce_InvalidArgumentException, "Fixed executor queue capacity must be >= 0.");
    pool.limits.limit(concurrency, queue == 0 ? slots::unlimited : queue);
    const auto name = policy ? view(Z_STR_P(zend_enum_fetch_case_name(Z_OBJ_P(policy)))) : "";
    pool.on_reject = name == "CALLER_RUNS" ? reject_policy::caller_runs
                     : name == "DISCARD"   ? reject_policy::discard
                                           : reject_policy::abort;
  });
}

} // namespace

owned troupe::php::common_executor() {
  auto* const type = concurrent_classes.executors;
  static const auto place = find_in<zend_property_info>(&type->properties_info, "common")->offset;
  if (const auto* members = CE_STATIC_MEMBERS(type); members && Z_TYPE(members[place]) == IS_OBJECT)
    return owned{members[place]};

  zval* only = nullptr;
  guarded([&] {
    only = zend_read_static_property(type, ZEND_STRL("common"), false);
    ZVAL_DEREF(only);
    if (Z_TYPE_P(only) == IS_NULL)
      object_init_ex(only, coroutine_executor);
  });
  return owned{*only};
}

#define EXECUTORS_METHOD(name) ZEND_METHOD(Troupe_Concurrent_Executors, name)
#define EXECUTOR_METHOD(kind, name)                                                                \
  ZEND_METHOD(Troupe_Concurrent_Executor_##kind##ExecutorService, name)

EXECUTORS_METHOD(__construct) {
  ZEND_PARSE_PARAMETERS_NONE();
}

EXECUTORS_METHOD(common) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { common_executor().move_to(return_value); });
}

EXECUTORS_METHOD(named) {
  if (zend_string* name = nullptr; zend_parse_parameters(ZEND_NUM_ARGS(), "S", &name) == SUCCESS)
    native([&] { named_executor(std::string{view(name)}).move_to(return_value); });
}

EXECUTORS_METHOD(register) {
  zend_string* name = nullptr;
  zval* pool = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "SO", &name, &pool,
                            concurrent_classes.executor_service) == SUCCESS)
    native([&] { register_executor(std::string{view(name)}, *pool); });
}

EXECUTORS_METHOD(useContainer) {
  if (zval* container = nullptr; zend_parse_parameters(ZEND_NUM_ARGS(), "o", &container) == SUCCESS)
    native([&] { use_container(*container); });
}

EXECUTORS_METHOD(shutdownCommon) {
  if (std::optional<double> timeout; parse_timeout(execute_data, timeout))
    native([&] {
      auto& pool = executor::of(common_executor().get());
      pool.is_shut_down = true;
      RETVAL_BOOL(pool.await_idle(deadline_from(timeout)));
    });
}

EXECUTORS_METHOD(newCoroutineExecutor) {
  ZEND_PARSE_PARAMETERS_NONE();
  object_init_ex(return_value, coroutine_executor);
}

EXECUTORS_METHOD(newDeferredExecutor) {
  ZEND_PARSE_PARAMETERS_NONE();
  object_init_ex(return_value, deferred_executor);
}

EXECUTORS_METHOD(newThreadExecutor) {
  ZEND_PARSE_PARAMETERS_NONE();
  object_init_ex(return_value, thread_executor);
}

EXECUTORS_METHOD(newFixedExecutor) {
  object_init_ex(return_value, fixed_executor);
  configure_fixed(execute_data, return_value);
}

EXECUTOR_METHOD(Abstract, submit) {
  accept(INTERNAL_FUNCTION_PARAM_PASSTHRU, true);
}

EXECUTOR_METHOD(Abstract, execute) {
  accept(INTERNAL_FUNCTION_PARAM_PASSTHRU, false);
}

EXECUTOR_METHOD(Abstract, invokeAll) {
  zval* tasks = nullptr;
  double timeout = 0;
  bool is_unlimited = true;
  ZEND_PARSE_PARAMETERS_START(1, 2)
    Z_PARAM_ITERABLE(tasks)
    Z_PARAM_OPTIONAL
    Z_PARAM_DOUBLE_OR_NULL(timeout, is_unlimited)
  ZEND_PARSE_PARAMETERS_END();

  native([&] {
    const auto deadline = deadline_from(is_unlimited ? std::nullopt : std::optional{timeout});
    // None is submitted unless all are callable.
    std::vector<call> calls;
    iterate(tasks, [&](const zval*, const zval* task) { calls.push_back({as_closure(*task)}); });
    std::vector<owned> results;
    for (auto& each : calls)
      executor::submit(ZEND_THIS, std::move(each), results.emplace_back(future::make()));
    auto list = owned::array();
    for (auto& each : results) {
      future::of(each.get()).wait(deadline);
      list.append(std::move(each));
    }
    list.move_to(return_value);
  });
}

EXECUTOR_METHOD(Abstract, shutdown) {
  ZEND_PARSE_PARAMETERS_NONE();
  executor::of(ZEND_THIS).is_shut_down = true;
  native([&] { executor::of(ZEND_THIS).drain(); });
}

EXECUTOR_METHOD(Abstract, isShutdown) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(executor::of(ZEND_THIS).is_shut_down);
}

EXECUTOR_METHOD(Abstract, awaitTermination) {
  if (std::optional<double> timeout; parse_timeout(execute_data, timeout))
    native([&] { RETVAL_BOOL(executor::of(ZEND_THIS).await_idle(deadline_from(timeout))); });
}

EXECUTOR_METHOD(Fixed, __construct) {
  configure_fixed(execute_data, ZEND_THIS);
}

EXECUTOR_METHOD(Fixed, concurrency) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_LONG(executor::of(ZEND_THIS).limits.concurrency());
}

EXECUTOR_METHOD(Fixed, activeCount) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_LONG(executor::of(ZEND_THIS).limits.active());
}

EXECUTOR_METHOD(Fixed, queuedCount) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_LONG(executor::of(ZEND_THIS).limits.queued());
}

EXECUTOR_METHOD(Fixed, remainingCapacity) {
  ZEND_PARSE_PARAMETERS_NONE();
  const auto& limits = executor::of(ZEND_THIS).limits;
  const auto room = [](std::size_t most, std::size_t used) {
    return std::min<std::size_t>(most - used, ZEND_LONG_MAX);
  };
  RETURN_LONG(room(room(limits.concurrency(), limits.active()) +
                       room(limits.queue_capacity(), limits.queued()),
                   0));
}

EXECUTOR_METHOD(Deferred, pendingCount) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_LONG(executor::of(ZEND_THIS).backlog.size());
}

EXECUTOR_METHOD(Deferred, drain) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { executor::of(ZEND_THIS).drain(); });
}

void troupe::php::register_executors_api() {
  auto* service = concurrent_classes.executor_service =
      with_winter_alias(register_class_Troupe_Concurrent_ExecutorService());
  auto* bounded =
      with_winter_alias(register_class_Troupe_Concurrent_BoundedExecutorService(service));
  policy_enum = with_winter_alias(register_class_Troupe_Concurrent_RejectPolicy());
  concurrent_classes.executors = with_winter_alias(register_class_Troupe_Concurrent_Executors());

  auto* base = register_class_Troupe_Concurrent_Executor_AbstractExecutorService(service);
  object_with<executor>::attach_to(base);
  base->create_object = create_executor;
  coroutine_executor =
      with_winter_alias(register_class_Troupe_Concurrent_Executor_CoroutineExecutorService(base));
  fixed_executor = with_winter_alias(
      register_class_Troupe_Concurrent_Executor_FixedExecutorService(base, bounded));
  deferred_executor =
      with_winter_alias(register_class_Troupe_Concurrent_Executor_DeferredExecutorService(base));
  thread_executor = register_class_Troupe_Concurrent_Executor_ThreadExecutorService(base);
}
