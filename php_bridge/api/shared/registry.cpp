#include "actors/registry/stored_entries.hpp"
#include "php_bridge/api/shared/locking.hpp"
#include "php_bridge/api/shared/pool_callbacks.hpp"

extern "C" {
#include <ext/spl/spl_exceptions.h>
}

#include <optional>
#include <string>

namespace troupe::php {

#include <registry_arginfo.h>

namespace {

using shared::entry_type;
using shared::names;
using entry_handle = std::shared_ptr<shared::entry>;

/// For a deadlock that the names cannot see, such as a factory that awaits a task with its key.
constexpr auto longest_wait = 30s;

/// The type that a method wants, unless any will do.
struct wanted_type {
  std::optional<entry_type> type{};
  std::string_view name = "Shareable";

  [[nodiscard]] bool admits(const shared::entry& target) const noexcept {
    return !type || type == target.type();
  }
};

shared::registry& the_registry() {
  return this_worker().common().shared;
}

std::string key_from(const zend_string* given) {
  if (ZSTR_LEN(given) == 0)
    raise_in_method(spl_ce_InvalidArgumentException, "$key must not be empty");
  return std::string{view(given)};
}

names::claimed claim(const std::string& key) {
  const auto& keys = the_registry().keys();
  answer<names::claimed> pending;
  keys.tell(names::claim{key, this_coroutine_id(), pending.ask()});
  if (!pending.ready()) {
    const auto withdraw = [&] { keys.tell(names::give_up{key, {pending.give_up()}}); };
    const on_fault stop_waiting{[&] {
      withdraw();
      if (pending.get_for_lost_thread().end == names::verdict::yours)
        keys.tell(names::settle{key, nullptr});
    }};
    this_coroutine().await(pending, deadline_after(longest_wait), withdraw);
  }
  return std::move(outcome_of(pending));
}

[[noreturn]] void raise_denial(names::verdict why, const std::string& key) {
  const auto quoted = '"' + key + '"';
  switch (why) {
  case names::verdict::reentrant:
    raise_in_method(shared_exceptions.deadlock,
                    "reentrant get-or-create of " + quoted + " from its own factory");
  case names::verdict::cycle:
    raise_in_method(shared_exceptions.deadlock,
                    "cross-key cycle: the factory of " + quoted + " is waiting for this one");
  case names::verdict::withdrawn:
    check_interruption(on_request_end::throw_first);
    raise_in_method(shared_exceptions.deadlock, "waited too long for the factory of " + quoted +
                                                    ", which may be in a cross-key cycle");
  default:
    raise_in_method(shared_exceptions.base,
                    quoted + " cannot be created: the server is shutting down");
  }
}

void check_can_name(std::optional<entry_type> type) {
  if (type == entry_type::pool && this_worker().is_classic())
    raise(shared_exceptions.base,
          "Registry::pool() cannot be called from a request served without worker mode");
}

const entry_handle& entry_in(const owned& made) noexcept {
  return *find_entry(Z_OBJ_P(made.get()));
}

owned run_factory(const user_callback& factory, wanted_type wanted) {
  auto made = factory();
  if (Z_TYPE_P(made.get()) != IS_OBJECT || !find_entry(Z_OBJ_P(made.get())) ||
      !wanted.admits(*entry_in(made)))
    raise_in_method(shared_exceptions.type, "the factory must return " + std::string{wanted.name} +
                                                ", " + zend_zval_value_name(made.get()) +
                                                " returned");
  return made;
}

/// A pool whose creator has ended takes the callbacks of a new one, which are today's code.
void renew_if_orphaned(shared::entry& bound, const user_callback& factory) {
  auto* const pool = dynamic_cast<shared::resource_pool*>(&bound);
  if (!pool || this_worker().is_classic() || !is_orphaned(*pool->callbacks()))
    return;
  const auto made = run_factory(factory, {entry_type::pool, "Pool"});
  pool->set_callbacks(static_cast<shared::resource_pool&>(*entry_in(made)).callbacks());
}

owned handle_on(const std::string& key, const entry_handle& bound, wanted_type wanted) {
  owned handle;
  guarded([&] { ZVAL_OBJ(handle.get(), new_handle(bound)); });
  if (!wanted.admits(*bound))
    raise_in_method(shared_exceptions.type,
                    '"' + key + "\" is bound to " + zend_zval_value_name(handle.get()));
  return handle;
}

/// The factory runs only if the store lacks the key, and its object is a model for the one there.
owned open_in(const remote::stored_entries& store, const std::string& key,
              const user_callback& factory, wanted_type wanted) {
  using finding = std::optional<remote::subject>;
  if (const auto refused = wanted.type ? store.refuse(key, *wanted.type) : std::nullopt)
    raise_refusal(*refused);
  auto found = ask<finding>(store, remote::stored_entries::find{key});
  if (!found) {
    const auto model = run_factory(factory, wanted);
    found = ask<finding>(store, or_raise(store.copy_of(key, *entry_in(model))));
  }
  if (!found)
    raise_in_method(shared_exceptions.base, "Redis did not create \"" + key + '"');
  return handle_on(key, or_raise(store.attach(the_registry(), *found)), wanted);
}

owned create(const std::string& key, const user_callback& factory, wanted_type wanted) {
  const auto outcome = std::make_shared<names::settle>(key, nullptr);
  const held_lock claim{[outcome, &keys = the_registry().keys()] {
    contain_faults([&] { keys.tell(std::move(*outcome)); });
  }};
  const auto store = the_registry().store_of(key);
  auto made = store ? open_in(remote::stored_entries{store}, key, factory, wanted)
                    : run_factory(factory, wanted);
  claim.check();
  check_can_name(entry_in(made)->type());
  outcome->made = entry_in(made);
  return made;
}

owned get_or_create(const std::string& key, const user_callback& factory, wanted_type wanted) {
  check_can_name(wanted.type);
  const auto got = claim(key);
  if (got.end == names::verdict::yours)
    return create(key, factory, wanted);
  if (got.end != names::verdict::bound)
    raise_denial(got.end, key);
  auto handle = handle_on(key, got.target, wanted);
  renew_if_orphaned(*got.target, factory);
  return handle;
}

bool remove(const std::string& key) {
  bool was_stored = false;
  if (const auto store = the_registry().store_of(key)) {
    const remote::stored_entries keys{store};
    was_stored = ask<bool>(keys, remote::stored_entries::remove{key});
  }
  return ask<entry_handle>(the_registry().keys(), names::remove{key, {}}) || was_stored;
}

void return_named(INTERNAL_FUNCTION_PARAMETERS, wanted_type wanted) {
  zend_string* key = nullptr;
  user_callback factory;
  ZEND_PARSE_PARAMETERS_START(2, 2)
    Z_PARAM_STR(key)
    Z_PARAM_FUNC(factory.call, factory.cache)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { get_or_create(key_from(key), factory, wanted).move_to(return_value); });
}

} // namespace

void register_registry() {
  register_class_OxPHP_Shared_Registry();
}

ZEND_METHOD(OxPHP_Shared_Registry, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([] { raise_in_method(shared_exceptions.base, "the class has only static methods"); });
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Registry, map) {
  return_named(INTERNAL_FUNCTION_PARAM_PASSTHRU, {entry_type::map, "Map"});
}

ZEND_METHOD(OxPHP_Shared_Registry, counter) {
  return_named(INTERNAL_FUNCTION_PARAM_PASSTHRU, {entry_type::counter, "Counter"});
}

ZEND_METHOD(OxPHP_Shared_Registry, atomic) {
  return_named(INTERNAL_FUNCTION_PARAM_PASSTHRU, {entry_type::atomic, "Atomic"});
}

ZEND_METHOD(OxPHP_Shared_Registry, flag) {
  return_named(INTERNAL_FUNCTION_PARAM_PASSTHRU, {entry_type::flag, "Flag"});
}

ZEND_METHOD(OxPHP_Shared_Registry, once) {
  return_named(INTERNAL_FUNCTION_PARAM_PASSTHRU, {entry_type::once, "Once"});
}

ZEND_METHOD(OxPHP_Shared_Registry, mutex) {
  return_named(INTERNAL_FUNCTION_PARAM_PASSTHRU, {entry_type::mutex, "Mutex"});
}

ZEND_METHOD(OxPHP_Shared_Registry, channel) {
  return_named(INTERNAL_FUNCTION_PARAM_PASSTHRU, {entry_type::channel, "Channel"});
}

ZEND_METHOD(OxPHP_Shared_Registry, pool) {
  return_named(INTERNAL_FUNCTION_PARAM_PASSTHRU, {entry_type::pool, "Pool"});
}

ZEND_METHOD(OxPHP_Shared_Registry, global) {
  return_named(INTERNAL_FUNCTION_PARAM_PASSTHRU, {});
}

ZEND_METHOD(OxPHP_Shared_Registry, remove) {
  zend_string* key = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &key) == SUCCESS)
    native([&] { RETVAL_BOOL(remove(key_from(key))); });
}

ZEND_METHOD(OxPHP_Shared_Registry, keys) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    auto list = owned::array();
    for (const auto& key : ask<std::vector<std::string>>(the_registry().keys(), names::list{}))
      list.append(owned{key});
    list.move_to(return_value);
  });
}

ZEND_METHOD(OxPHP_Shared_Registry, count) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(the_registry().count()); });
}

ZEND_METHOD(OxPHP_Shared_Registry, memoryUsage) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(the_registry().bytes()); });
}

} // namespace troupe::php
