#include "php_bridge/hooks/clients.hpp"

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/slots.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/hooks/connection_lock.hpp"
#include "php_bridge/hooks/hooks.hpp"

#include <map>
#include <vector>

namespace troupe::php {
namespace {

struct guarded_class : client {
  zend_class_entry* type;
  zend_class_entry* refusal_type;
};

struct watched_handlers : zend_object_handlers {
  zend_object_free_obj_t inner_free;
  zend_object_get_method_t inner_get_method;
};

std::vector<guarded_class> classes;
std::map<const zend_module_entry*, fallback_object> fallbacks;

/// Where a function keeps PHP's handler. Heirs and closures copy it along with ours.
int handler_slot = -1;

/// Each holds one reference.
thread_local std::vector<zend_object*> unfreed;

zend_class_entry* find_class(std::string_view name) noexcept {
  return find_in<zend_class_entry>(CG(class_table), name);
}

const guarded_class* kind_of(const zend_class_entry* type) noexcept {
  const auto found = std::ranges::find_if(
      classes, [&](const auto& each) { return instanceof_function(type, each.type); });
  return found == classes.end() ? nullptr : &*found;
}

bool is_busy(zend_object* object) {
  const auto* kind = kind_of(object->ce);
  return kind && is_locked_by_another(kind->connection_of(object).key);
}

struct target {
  const guarded_class* kind = nullptr;
  connection on{};
  /// Null if the connection is only sought.
  zend_object* object = nullptr;
};

target target_in(const zval& value) {
  const auto* kind = Z_TYPE(value) == IS_OBJECT ? kind_of(Z_OBJCE(value)) : nullptr;
  return kind ? target{kind, kind->connection_of(Z_OBJ(value)), Z_OBJ(value)} : target{};
}

target target_of(zend_execute_data* call) {
  if (const auto own = target_in(call->This); own.on.key)
    return own;
  const auto* scope = call->func->common.scope;
  if (const auto* kind = scope ? kind_of(scope) : nullptr; kind && kind->connection_sought)
    return {kind, {.key = kind->connection_sought(call)}};
  if (ZEND_CALL_NUM_ARGS(call) > 0)
    if (const auto first = target_in(*ZEND_CALL_ARG(call, 1)); first.kind)
      return first;
  const auto fallback = fallbacks.find(call->func->internal_function.module);
  auto* object = fallback == fallbacks.end() ? nullptr : fallback->second(call);
  if (!object)
    return {};
  const auto* kind = kind_of(object->ce);
  return {kind, kind->connection_of(object), object};
}

void free_what_was_put_off() {
  for (auto* object : std::exchange(unfreed, {}))
    if (is_busy(object))
      unfreed.push_back(object);
    else
      guarded([&] { OBJ_RELEASE(object); });
}

// A new reference, taken in the destructor, stops the engine from freeing the object.
void destroy_object(zend_object* object) {
  zend_objects_destroy_object(object);
  if (is_busy(object)) {
    GC_ADDREF(object);
    unfreed.push_back(object);
  } else if (const auto* kind = kind_of(object->ce);
             kind->owns_connection && GC_REFCOUNT(object) == 1 && context::current()) {
    native([&] {
      const thread_hold alone;
      end_transaction(kind->connection_of(object).handle);
    });
  }
}

void free_object(zend_object* object) {
  const auto free = static_cast<const watched_handlers*>(object->handlers)->inner_free;
  if (!context::current())
    return free(object);
  const auto& kind = *kind_of(object->ce);
  if (kind.before_free)
    kind.before_free(object);
  else if (kind.owns_connection)
    forget(kind.connection_of(object));
  const bool returned = [&] {
    const thread_hold alone;
    return survives([&] { free(object); });
  }();
  if (!returned)
    zend_bailout();
}

ZEND_NAMED_FUNCTION(guarded_call);

// A PDO driver's own methods, such as `pgsqlCopyFromArray`, are in a table of each connection's.
zend_function* find_method(zend_object** object, zend_string* name, const zval* key) {
  const auto find = static_cast<const watched_handlers*>((*object)->handlers)->inner_get_method;
  auto* found = find(object, name, key);
  if (found && found->type == ZEND_INTERNAL_FUNCTION &&
      found->internal_function.handler != guarded_call)
    found->internal_function.reserved[handler_slot] =
        reinterpret_cast<void*>(std::exchange(found->internal_function.handler, guarded_call));
  return found;
}

/// Gives a client's object our handlers. They are set here, where objects are first seen,
/// because the extensions keep their own tables out of reach.
void watch_object(const zval& value) {
  thread_local std::map<const zend_object_handlers*, watched_handlers> tables;
  if (Z_TYPE(value) != IS_OBJECT || Z_OBJ_HT(value)->free_obj == free_object ||
      !kind_of(Z_OBJCE(value)))
    return;
  auto& handlers = Z_OBJ_HT(value);
  auto& table = tables.try_emplace(handlers, *handlers, handlers->free_obj, handlers->get_method)
                    .first->second;
  table.dtor_obj = destroy_object;
  table.free_obj = free_object;
  table.get_method = find_method;
  handlers = &table;
}

bool closes_connection(const target& used, const zend_execute_data* call) noexcept {
  const auto name = view(call->func->common.function_name);
  return used.kind->owns_connection && (name == "close" || name == "mysqli_close");
}

/// A worker's script outlives every request, so once it serves it must keep no lock.
bool may_keep_locks(context& running) noexcept {
  return !running.is_worker_script() || running.home().is_booting();
}

void call_locked(const target& used, zif_handler handler, INTERNAL_FUNCTION_PARAMETERS) {
  // No argument keeps a default link alive.
  owned alive;
  if (used.object)
    ZVAL_OBJ_COPY(alive.get(), used.object);
  if (closes_connection(used, execute_data))
    end_transaction(used.on.handle);
  connection_lock lock{used.on.key, used.kind->refusal_type};
  if (is_hooked_by_choice(hook::streams))
    lock.reserve();
  free_what_was_put_off();
  if (!used.object)
    return guarded([&] { handler(INTERNAL_FUNCTION_PARAM_PASSTHRU); });

  // Whoever held the lock may have closed it.
  const auto on = used.kind->connection_of(used.object);
  const bool follows_transactions = on.handle && may_keep_locks(*context::current());
  const bool had_autocommit = follows_transactions && has_autocommit(on);
  guarded([&] {
    // Whoever began this transaction has ended, and could not roll it back.
    if (follows_transactions && lock.is_new() && on.kind->is_in_transaction(on.handle))
      on.kind->roll_back(on.handle);
    if (EG(exception))
      return;
    if (used.kind->make_call && on.handle)
      used.kind->make_call(on, handler, INTERNAL_FUNCTION_PARAM_PASSTHRU);
    else
      handler(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  });
  // A statement that has been closed says nothing about its connection.
  if (used.kind->connection_of(used.object).handle != on.handle) {
    if (used.kind->owns_connection)
      forget(on);
  } else if (follows_transactions) {
    follow_transaction(on, lock, had_autocommit);
  }
}

ZEND_NAMED_FUNCTION(guarded_call) {
  const auto handler =
      reinterpret_cast<zif_handler>(execute_data->func->internal_function.reserved[handler_slot]);
  if (!context::current())
    return handler(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  watch_object(execute_data->This);
  if (const auto used = target_of(execute_data); used.on.key)
    native([&] { call_locked(used, handler, INTERNAL_FUNCTION_PARAM_PASSTHRU); });
  else
    handler(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  watch_object(*return_value);
}

void guard_each(HashTable* functions, auto is_wanted) {
  handler_slot = own_slots().second;
  zval* entry = nullptr;
  ZEND_HASH_MAP_FOREACH_VAL(functions, entry) {
    auto& function = Z_FUNC_P(entry)->internal_function;
    if (function.type == ZEND_INTERNAL_FUNCTION && function.handler != guarded_call &&
        is_wanted(function))
      function.reserved[handler_slot] =
          reinterpret_cast<void*>(std::exchange(function.handler, guarded_call));
  }
  ZEND_HASH_FOREACH_END();
}

} // namespace

void guard_methods(const client& kind) {
  auto* type = find_class(kind.class_name);
  if (!type)
    return;
  classes.push_back({kind, type, find_class(kind.refusal)});
  zval* entry = nullptr;
  ZEND_HASH_MAP_FOREACH_VAL(CG(class_table), entry) {
    if (auto* heir = Z_CE_P(entry); instanceof_function(heir, type))
      guard_each(&heir->function_table, [](const auto& /*method*/) { return true; });
  }
  ZEND_HASH_FOREACH_END();
}

void guard_functions(std::string_view extension, fallback_object fallback) {
  if (fallback)
    fallbacks.emplace(find_in<zend_module_entry>(&module_registry, extension), fallback);
  guard_each(CG(function_table), [&](const zend_internal_function& function) {
    return function.module && function.module->name == extension;
  });
}

void forget(const connection& gone) noexcept {
  forget_transaction(gone.handle);
  forget_connection(gone.key);
}

void give_up_connection(const zval& value) {
  if (const auto used = target_in(value); used.on.key) {
    end_transaction(used.on.handle);
    end_reservation(used.on.key);
  }
}

bool is_in_guarded_call() noexcept {
  const auto* frame = context::current() ? EG(current_execute_data) : nullptr;
  return frame && frame->func && frame->func->type == ZEND_INTERNAL_FUNCTION &&
         frame->func->internal_function.handler == guarded_call;
}

void forget_unfreed_objects() noexcept {
  unfreed.clear();
}

} // namespace troupe::php
