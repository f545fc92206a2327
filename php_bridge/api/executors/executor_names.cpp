#include "php_bridge/api/executors/executor_names.hpp"

#include "actors/workers/worker.hpp"
#include "config/text.hpp"
#include "php_bridge/api/executors/attribute_reading.hpp"
#include "php_bridge/api/executors/executor.hpp"
#include "php_bridge/api/executors/future.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/startup.hpp"
#include "php_bridge/engine/waiting.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace troupe::php {
namespace {

struct bean {
  zend_class_entry* configuration;
  zend_function* method;
};
using bean_table = std::multimap<std::string, bean>;

/// A reload changes them for the new workers. `opcache.preload` runs on no worker.
const settings& current_settings() noexcept {
  return context::current() ? this_worker().common().config : *module_settings;
}

/// A private static property of `Executors`.
zval* kept(std::string_view property) {
  zval* found = nullptr;
  guarded([&] {
    found = zend_read_static_property(concurrent_classes.executors, property.data(),
                                      property.size(), false);
  });
  ZVAL_DEREF(found);
  return found;
}

const zval* find_built(const std::string& name) {
  return zend_hash_str_find(Z_ARR_P(kept("named")), name.data(), name.size());
}

void keep(const std::string& name, const zval& pool) {
  auto* all = kept("named");
  guarded([&] {
    SEPARATE_ARRAY(all);
    Z_ADDREF_P(
        zend_hash_str_add_new(Z_ARR_P(all), name.data(), name.size(), const_cast<zval*>(&pool)));
  });
  if (auto* built_in = executor::in(&pool); built_in && context::current())
    built_in->limits.report_to(&this_worker().common().executors.of(name));
}

const executor_settings* find_in_settings(const std::string& name) {
  const auto& all = current_settings().executors;
  const auto found = std::ranges::find(all, name, &executor_settings::name);
  return found == all.end() ? nullptr : &*found;
}

owned call_factory(zend_function* method, zend_class_entry* type, const owned& object = {},
                   zval* argument = nullptr) {
  owned result;
  auto* self = Z_ISUNDEF_P(object.get()) ? nullptr : Z_OBJ_P(object.get());
  guarded([&] {
    zend_call_known_function(method, self, type, result.get(), argument ? 1 : 0, argument, nullptr);
  });
  check_exception();
  return result;
}

owned build(const executor_settings& wanted) {
  auto* type = concurrent_classes.executors;
  const auto name = "new" + wanted.type + "executor";
  auto* factory = find_in<zend_function>(&type->function_table, name);
  if (wanted.type != "fixed")
    return call_factory(factory, type);
  owned concurrency{static_cast<zend_long>(wanted.concurrency)};
  auto made = call_factory(factory, type, {}, concurrency.get());
  auto& pool = executor::of(made.get());
  pool.limits.limit(wanted.concurrency, wanted.queue == 0 ? slots::unlimited : wanted.queue);
  pool.on_reject = wanted.on_reject == "caller_runs" ? reject_policy::caller_runs
                   : wanted.on_reject == "discard"   ? reject_policy::discard
                                                     : reject_policy::abort;
  return made;
}

bool is_configuration(const zend_class_entry& type) noexcept {
  return (type.ce_flags & ZEND_ACC_LINKED) && find_attribute(type.attributes, configuration_names);
}

void load_listed_configurations() {
  for (const auto& name : current_settings().php.configurations) {
    const owned text{name};
    const zend_class_entry* type = nullptr;
    guarded([&] { type = zend_lookup_class(Z_STR_P(text.get())); });
    check_exception();
    if (!type || !is_configuration(*type))
      raise(async_method_exception,
            "php.configurations: the class " + name +
                (type ? " has no #[Configuration]. Add it." : " was not found. Make it autoload."));
  }
}

bean_table find_beans() {
  load_listed_configurations();
  // Reading a name may load classes, and so move the table. An alias lists a class twice.
  std::set<zend_class_entry*> configurations;
  zval* entry = nullptr;
  ZEND_HASH_FOREACH_VAL(EG(class_table), entry) {
    if (is_configuration(*Z_CE_P(entry)))
      configurations.insert(Z_CE_P(entry));
  }
  ZEND_HASH_FOREACH_END();

  bean_table beans;
  for (auto* type : configurations) {
    ZEND_HASH_FOREACH_VAL(&type->function_table, entry) {
      auto* method = Z_FUNC_P(entry);
      auto* attribute = find_attribute(method->common.attributes, bean_names);
      if (!attribute || (type->ce_flags & ZEND_ACC_EXPLICIT_ABSTRACT_CLASS))
        continue;
      if (const auto name = name_argument(*attribute, "name", method->common.scope))
        beans.emplace(*name, bean{type, method});
    }
    ZEND_HASH_FOREACH_END();
  }
  return beans;
}

owned build(const bean& source) {
  auto* type = source.configuration;
  if (source.method->common.fn_flags & ZEND_ACC_STATIC)
    return call_factory(source.method, type);
  owned object;
  guarded([&] { object_init_with_constructor(object.get(), type, 0, nullptr, nullptr); });
  check_exception();
  return call_factory(source.method, type, object);
}

[[noreturn]] void refuse_unknown(const std::string& name, const bean_table& beans) {
  std::set<std::string> known;
  const zend_string* key = nullptr;
  ZEND_HASH_FOREACH_STR_KEY(Z_ARR_P(kept("named")), key) {
    known.emplace(view(key));
  }
  ZEND_HASH_FOREACH_END();
  for (const auto& each : current_settings().executors)
    known.insert(each.name);
  for (const auto& each : beans)
    known.insert(each.first);

  std::string list;
  for (const auto& each : known)
    list.append(list.empty() ? "" : ", ").append(in_quotes(each));
  raise(async_method_exception,
        "Executor " + in_quotes(name) +
            ": the name is unknown (known: " + (list.empty() ? "none" : list) +
            "). Declare it under \"executors\" in the settings, with Executors::register(), in "
            "the container, or as a #[Bean] of a #[Configuration] class that is loaded or listed "
            "in php.configurations.");
}

owned build(const std::string& name) {
  if (const auto* wanted = find_in_settings(name))
    return build(*wanted);
  if (auto given = from_container(name))
    return std::move(*given);
  const auto beans = find_beans();
  const auto [first, end] = beans.equal_range(name);
  if (first == end)
    refuse_unknown(name, beans);
  if (const auto second = std::next(first); second != end)
    raise(async_method_exception,
          "Executor " + in_quotes(name) + ": both " + describe_method(*first->second.method) +
              " and " + describe_method(*second->second.method) + " build it. Rename one.");
  return build(first->second);
}

} // namespace

std::optional<owned> from_container(std::string_view id) {
  const owned container{*kept("container")};
  const owned key{id};
  if (Z_TYPE_P(container.get()) != IS_OBJECT ||
      Z_TYPE_P(call_method(container.get(), "has", {*key.get()}).get()) != IS_TRUE)
    return std::nullopt;
  return call_method(container.get(), "get", {*key.get()});
}

owned named_executor(const std::string& name) {
  if (const auto* pool = find_built(name))
    return owned{*pool};
  auto made = build(name);
  const zval* pool = made.get();
  if (Z_TYPE_P(pool) != IS_OBJECT ||
      !instanceof_function(Z_OBJCE_P(pool), concurrent_classes.executor_service))
    raise(async_method_exception, "Executor " + in_quotes(name) + ": the name stands for " +
                                      zend_zval_value_name(pool) + ". Make it an ExecutorService.");
  // If building it waited, another fiber may have finished first. All must use the same one.
  if (const auto* earlier = find_built(name))
    return owned{*earlier};
  keep(name, *pool);
  return made;
}

void register_executor(const std::string& name, const zval& pool) {
  const auto* earlier = find_built(name);
  if (earlier && Z_OBJ_P(earlier) == Z_OBJ(pool))
    return;
  if (earlier || find_in_settings(name))
    raise(async_method_exception, "Executor " + in_quotes(name) +
                                      ": the name is taken. Register each once, as the "
                                      "application boots, and not also in the settings.");
  keep(name, pool);
}

void use_container(const zval& container) {
  const auto* methods = &Z_OBJCE(container)->function_table;
  if (!zend_hash_str_exists(methods, ZEND_STRL("has")) ||
      !zend_hash_str_exists(methods, ZEND_STRL("get")))
    raise(zend_ce_type_error, "Executors::useContainer(): the container needs PSR-11's has() and "
                              "get()");
  guarded([&] {
    zend_update_static_property(concurrent_classes.executors, ZEND_STRL("container"),
                                const_cast<zval*>(&container));
  });
}

} // namespace troupe::php
