#include "php_bridge/api/async/async.hpp"

#include "php_bridge/engine/objects.hpp"
#include "php_bridge/engine/startup.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/transfer/calls.hpp"
#include "php_bridge/transfer/values.hpp"

#include <async_arginfo.h>
#include <spdlog/fmt/fmt.h>
#include <zend_closures.h>

#include <vector>

using namespace troupe;
using namespace troupe::php;

namespace {

zend_class_entry* timeout_exception = nullptr;
zend_class_entry* aggregate_exception = nullptr;

owned exception_for(const task_outcome& outcome) {
  const auto* failure = outcome.failure.get();
  if (!failure)
    return new_exception(async_exception, "Async task cancelled");

  auto made = new_exception(
      async_exception,
      fmt::format("Async task failed: [{}] {}", failure->class_name, failure->message),
      failure->code);
  set_property(made, async_exception, "originalClass", owned{failure->class_name});
  set_property(made, async_exception, "originalMessage", owned{failure->message});
  set_property(made, async_exception, "originalFile", owned{failure->file});
  set_property(made, async_exception, "originalLine", owned{failure->line});
  set_property(made, async_exception, "originalTrace", owned{failure->trace});
  return made;
}

owned result_of(const task_outcome& outcome) {
  if (outcome.what != task_outcome::kind::returned)
    raise(exception_for(outcome));
  return decode(outcome.result);
}

owned list_of(std::span<const promise_id> ids) {
  auto list = owned::array();
  for (const auto id : ids)
    list.append(owned{id});
  return list;
}

owned errors_by_id(const await_report& report) {
  auto errors = owned::array();
  for (const auto& [id, outcome] : report.taken)
    errors.set(id, exception_for(outcome));
  return errors;
}

[[noreturn]] void raise_timeout(const await_report& report, await_rule rule) {
  const auto* function = get_active_function_name();
  auto made =
      new_exception(timeout_exception, rule == await_rule::all
                                           ? fmt::format("{}(): promise {} timed out", function,
                                                         report.cancelled.front())
                                           : fmt::format("{}(): all promises timed out", function));
  if (rule == await_rule::any) {
    set_property(made, timeout_exception, "partialErrors", errors_by_id(report));
    set_property(made, timeout_exception, "cancelledPromiseIds", list_of(report.cancelled));
  }
  raise(std::move(made));
}

[[noreturn]] void raise_aggregate(const await_report& report, std::span<const promise_id> ids) {
  const auto failures = errors_by_id(report);
  auto in_order = owned::array();
  auto by_id = owned::array();
  for (const auto id : ids) {
    const auto& failure = *zend_hash_index_find(Z_ARR_P(failures.get()), id);
    in_order.append(owned{failure});
    by_id.set(id, owned{failure});
  }
  auto made = new_exception(aggregate_exception, "oxphp_async_await_any(): all promises failed");
  set_property(made, aggregate_exception, "errors", std::move(in_order));
  set_property(made, aggregate_exception, "errorMap", std::move(by_id));
  set_property(made, aggregate_exception, "promiseIds", list_of(ids));
  raise(std::move(made));
}

/// Returns only if the wait ended as the rule says.
await_report await(std::span<const promise_id> ids, await_rule rule, double timeout) {
  require_async_pool();
  if (ids.empty() && rule != await_rule::all)
    raise(async_exception,
          fmt::format("{}(): promise_ids array must not be empty", get_active_function_name()));

  const auto deadline =
      timeout > 0 ? deadline_after(std::chrono::duration<double>{timeout}) : never;
  auto report = promises::of_this_thread().await(this_coroutine(), ids, rule, deadline);
  if (report.unknown)
    raise(async_exception, fmt::format("{}(): unknown or already-awaited promise id {}",
                                       get_active_function_name(), *report.unknown));
  if (report.end == wait_end::interrupted)
    check_interruption();
  if (report.end == wait_end::timed_out)
    raise_timeout(report, rule);
  return report;
}

std::vector<promise_id> ids_in(HashTable* list) {
  std::vector<promise_id> ids;
  ids.reserve(zend_hash_num_elements(list));
  zval* each = nullptr;
  ZEND_HASH_FOREACH_VAL(list, each) {
    ZVAL_DEREF(each);
    if (Z_TYPE_P(each) != IS_LONG)
      raise(zend_ce_type_error,
            fmt::format("{}(): Argument #1 ($promise_ids) must contain only integers, {} given",
                        get_active_function_name(), zend_zval_value_name(each)));
    ids.push_back(Z_LVAL_P(each));
  }
  ZEND_HASH_FOREACH_END();
  return ids;
}

void await_list(INTERNAL_FUNCTION_PARAMETERS, await_rule rule) {
  HashTable* list = nullptr;
  double timeout = 0;
  bool is_null = false;
  ZEND_PARSE_PARAMETERS_START(1, 2)
    Z_PARAM_ARRAY_HT(list)
    Z_PARAM_OPTIONAL
    Z_PARAM_DOUBLE_OR_NULL(timeout, is_null)
  ZEND_PARSE_PARAMETERS_END();

  native([&] {
    const auto ids = ids_in(list);
    const auto report = await(ids, rule, timeout);
    auto results = owned::array();
    if (rule == await_rule::all) {
      for (const auto& [id, outcome] : report.taken)
        results.set(id, result_of(outcome));
    } else {
      const auto& [id, outcome] = report.taken.back();
      if (rule == await_rule::any && outcome.what != task_outcome::kind::returned)
        raise_aggregate(report, ids);
      results.set("id", owned{id});
      results.set("value", result_of(outcome));
    }
    results.move_to(return_value);
  });
}

} // namespace

void troupe::php::require_async_pool() {
  if (this_worker().common().config.async.workers == 0)
    raise(async_exception, "Async pool is disabled. Set ASYNC_WORKERS > 0 to enable.");
}

owned troupe::php::await_result(promise_id id, double timeout) {
  return result_of(await({&id, 1}, await_rule::all, timeout).taken.back().outcome);
}

ZEND_FUNCTION(oxphp_async) {
  zval* closure = nullptr;
  zval* arguments = nullptr;
  uint32_t count = 0;
  HashTable* named = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, -1)
    Z_PARAM_OBJECT_OF_CLASS(closure, zend_ce_closure)
    Z_PARAM_VARIADIC_WITH_NAMED(arguments, count, named)
  ZEND_PARSE_PARAMETERS_END();

  native([&] {
    require_async_pool();
    if (PG(memory_limit) > 0 &&
        std::cmp_greater(promises::bytes_held_by(this_coroutine()), PG(memory_limit)))
      raise(async_exception, "Failed to dispatch async task: the promises that have not been "
                             "awaited hold more than memory_limit");
    const auto id = promises::of_this_thread().dispatch(
        this_coroutine(), pack_call(*closure, {arguments, count}, named));
    if (!id)
      raise(async_exception, "Failed to dispatch async task (pool full)");
    RETVAL_LONG(*id);
  });
}

ZEND_FUNCTION(oxphp_async_await) {
  zend_long id = 0;
  double timeout = 0;
  bool is_null = false;
  ZEND_PARSE_PARAMETERS_START(1, 2)
    Z_PARAM_LONG(id)
    Z_PARAM_OPTIONAL
    Z_PARAM_DOUBLE_OR_NULL(timeout, is_null)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { await_result(id, timeout).move_to(return_value); });
}

ZEND_FUNCTION(oxphp_async_await_all) {
  await_list(INTERNAL_FUNCTION_PARAM_PASSTHRU, await_rule::all);
}

ZEND_FUNCTION(oxphp_async_await_race) {
  await_list(INTERNAL_FUNCTION_PARAM_PASSTHRU, await_rule::race);
}

ZEND_FUNCTION(oxphp_async_await_any) {
  await_list(INTERNAL_FUNCTION_PARAM_PASSTHRU, await_rule::any);
}

TROUPE_GETTER(OxPHP_Async_AsyncException, getOriginalClass, "originalClass")
TROUPE_GETTER(OxPHP_Async_AsyncException, getOriginalMessage, "originalMessage")
TROUPE_GETTER(OxPHP_Async_AsyncException, getOriginalFile, "originalFile")
TROUPE_GETTER(OxPHP_Async_AsyncException, getOriginalLine, "originalLine")
TROUPE_GETTER(OxPHP_Async_AsyncException, getOriginalTrace, "originalTrace")
TROUPE_GETTER(OxPHP_Async_TimeoutException, getPartialErrors, "partialErrors")
TROUPE_GETTER(OxPHP_Async_TimeoutException, getCancelledPromiseIds, "cancelledPromiseIds")
TROUPE_GETTER(OxPHP_Async_AggregateAsyncException, getErrors, "errors")
TROUPE_GETTER(OxPHP_Async_AggregateAsyncException, getErrorMap, "errorMap")
TROUPE_GETTER(OxPHP_Async_AggregateAsyncException, getPromiseIds, "promiseIds")

void troupe::php::register_async_api() {
  register_functions(async_functions);
  async_exception = register_class_OxPHP_Async_AsyncException(zend_ce_exception);
  timeout_exception = register_class_OxPHP_Async_TimeoutException(async_exception);
  aggregate_exception = register_class_OxPHP_Async_AggregateAsyncException(async_exception);
  register_class_OxPHP_Async_BorrowException(zend_ce_exception);
}
