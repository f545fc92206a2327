#include "php_bridge/api/shared/map.hpp"

#include "actors/shared/local_map.hpp"
#include "php_bridge/api/shared/shared.hpp"
#include "php_bridge/api/shared/shared_handle.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/transfer/values.hpp"

#include <string>

namespace troupe::php {

#include <map_arginfo.h>

namespace {

using shared::map;

map& map_of(zval* self) {
  return static_cast<map&>(entry_of(self));
}

map::key key_from(const zval* given) {
  return map::copy_of(view_key(given));
}

/// Null for PHP's null.
map::content content_or_none(const zval* given) {
  ZVAL_DEREF(given);
  if (Z_TYPE_P(given) == IS_NULL)
    return nullptr;
  auto encoded = std::make_shared<value>();
  encode_for_storage(*given, *encoded);
  return encoded;
}

map::content content_from(const zval* given) {
  auto encoded = content_or_none(given);
  if (!encoded)
    raise_in_method(shared_exceptions.type, "null cannot be stored: it stands for an absent key");
  return encoded;
}

instant expiry_from(const zval* ttl) {
  if (!ttl || Z_TYPE_P(ttl) == IS_NULL)
    return never;
  if (Z_TYPE_P(ttl) != IS_LONG || Z_LVAL_P(ttl) <= 0)
    raise_in_method(shared_exceptions.type, "$ttlMs must be an int > 0, or null");
  return deadline_after(std::chrono::milliseconds{Z_LVAL_P(ttl)});
}

map::written write(zval* self, map::write&& question) {
  auto outcome = ask<map::written>(map_of(self), std::move(question));
  if (outcome.refused)
    raise_refusal(*outcome.refused);
  return outcome;
}

map::written set(zval* self, const zval* key, const zval* item, const zval* ttl,
                 std::optional<map::content> expected = std::nullopt) {
  return write(self, {key_from(key), content_from(item), std::move(expected), expiry_from(ttl)});
}

void return_content(zval* return_value, const map::content& held) {
  if (held)
    decode(*held).move_to(return_value);
}

/// As `===`, but that handles on one entry are the same. `stored` bounds the recursion.
int difference(zval* stored, zval* given) {
  ZVAL_DEREF(given);
  if (Z_TYPE_P(stored) == IS_ARRAY && Z_TYPE_P(given) == IS_ARRAY) {
    const compare_func_t elements = [](const void* left, const void* right) {
      return difference(const_cast<zval*>(static_cast<const zval*>(left)),
                        const_cast<zval*>(static_cast<const zval*>(right)));
    };
    return zend_hash_compare(Z_ARR_P(stored), Z_ARR_P(given), elements, true);
  }
  if (Z_TYPE_P(stored) == IS_OBJECT && find_entry(Z_OBJ_P(stored)))
    return Z_TYPE_P(given) == IS_OBJECT && Z_OBJCE_P(stored) == Z_OBJCE_P(given)
               ? zend_compare(stored, given)
               : 1;
  return zend_is_identical(stored, given) ? 0 : 1;
}

bool is_identical(const map::content& held, zval* expected) {
  if (!held)
    return Z_TYPE_P(expected) == IS_NULL;
  auto stored = decode(*held);
  bool same = false;
  guarded([&] { same = difference(stored.get(), expected) == 0; });
  return same;
}

/// Bytes cannot decide `===`, for 0.0 and -0.0 or for NAN. So it is decided here, and the write
/// applies if the map still holds what was judged.
bool compare_and_set(zval* self, const zval* key, zval* expected, const zval* item) {
  const auto which = view_key(key);
  // Only to refuse what no map could hold.
  content_or_none(expected);
  const auto next = content_or_none(item);
  for (auto held = read_map(self, which); is_identical(held, expected);) {
    auto outcome = write(self, {map::copy_of(which), next, held});
    if (outcome.applied)
      return true;
    held = std::move(outcome.before);
  }
  return false;
}

/// The old value is decoded before it is replaced, so one that cannot be read stays in the map.
void exchange(zval* self, map::key_view which, const map::content& next, zval* return_value) {
  for (auto held = read_map(self, which); held || next;) {
    auto before = held ? decode(*held) : owned{EG(uninitialized_zval)};
    auto outcome = write(self, {map::copy_of(which), next, held});
    if (outcome.applied)
      return before.move_to(return_value);
    held = std::move(outcome.before);
  }
}

owned key_to_php(const map::key& which) {
  return std::visit([](const auto& each) { return owned{each}; }, which);
}

void for_each(zval* self, const user_callback& callback) {
  for (const auto& which : ask<std::vector<map::key>>(map_of(self), map::list{})) {
    const auto held = ask<map::found>(map_of(self), map::read{which}).held;
    if (!held)
      continue;
    const auto result = callback(key_to_php(which), decode(*held));
    if (Z_TYPE_P(result.get()) == IS_FALSE)
      return;
  }
}

} // namespace

void register_map(zend_class_entry* shareable) {
  declare_handle_class(register_class_OxPHP_Shared_Map(shareable), shared::entry_type::map);
  register_map_cursor();
}

map::key_view view_key(const zval* given) {
  ZVAL_DEREF(given);
  if (Z_TYPE_P(given) == IS_STRING)
    return view(Z_STR_P(given));
  if (Z_TYPE_P(given) != IS_LONG)
    raise_in_method(shared_exceptions.type, std::string{"a key must be int or string, "} +
                                                zend_zval_type_name(given) + " given");
  return Z_LVAL_P(given);
}

map::content read_map(zval* handle, map::key_view which) {
  auto& source = map_of(handle);
  if (auto known = source.read_now(which))
    return std::move(*known);
  return ask<map::found>(source, map::read{map::copy_of(which)}).held;
}

ZEND_METHOD(OxPHP_Shared_Map, __construct) {
  zend_long most = 0;
  bool unbounded = true;
  ZEND_PARSE_PARAMETERS_START(0, 1)
    Z_PARAM_OPTIONAL
    Z_PARAM_LONG_OR_NULL(most, unbounded)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    if (!unbounded && most <= 0)
      raise_in_method(shared_exceptions.type, "$maxEntries must be > 0, or null");
    const auto limit = unbounded ? std::nullopt : std::optional<std::size_t>{most};
    bind_handle(ZEND_THIS,
                make_entry<shared::local_map>(limit, this_worker().common().shared.timer_loop()));
  });
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Map, get) {
  zval* key = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_ZVAL(key)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { return_content(return_value, read_map(ZEND_THIS, view_key(key))); });
}

ZEND_METHOD(OxPHP_Shared_Map, set) {
  zval* key = nullptr;
  zval* item = nullptr;
  zval* ttl = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "zz|z", &key, &item, &ttl) == SUCCESS)
    native([&] { set(ZEND_THIS, key, item, ttl); });
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Map, setIfAbsent) {
  zval* key = nullptr;
  zval* item = nullptr;
  zval* ttl = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "zz|z", &key, &item, &ttl) == SUCCESS)
    native([&] {
      return_content(return_value, set(ZEND_THIS, key, item, ttl, map::content{}).before);
    });
}

ZEND_METHOD(OxPHP_Shared_Map, swap) {
  zval* key = nullptr;
  zval* item = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "zz", &key, &item) == SUCCESS)
    native([&] {
      const auto which = view_key(key);
      exchange(ZEND_THIS, which, content_from(item), return_value);
    });
}

ZEND_METHOD(OxPHP_Shared_Map, pop) {
  zval* key = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "z", &key) == SUCCESS)
    native([&] { exchange(ZEND_THIS, view_key(key), nullptr, return_value); });
}

ZEND_METHOD(OxPHP_Shared_Map, remove) {
  zval* key = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "z", &key) == SUCCESS)
    native([&] { RETVAL_BOOL(write(ZEND_THIS, {key_from(key)}).before != nullptr); });
}

ZEND_METHOD(OxPHP_Shared_Map, compareAndSet) {
  zval* key = nullptr;
  zval* expected = nullptr;
  zval* item = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "zzz", &key, &expected, &item) == SUCCESS)
    native([&] { RETVAL_BOOL(compare_and_set(ZEND_THIS, key, expected, item)); });
}

ZEND_METHOD(OxPHP_Shared_Map, setMany) {
  zval* entries = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_ITERABLE(entries)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    zend_long written = 0;
    iterate(entries, [&](const zval* key, const zval* item) {
      set(ZEND_THIS, key, item, nullptr);
      ++written;
    });
    RETVAL_LONG(written);
  });
}

ZEND_METHOD(OxPHP_Shared_Map, removeMany) {
  zval* keys = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_ITERABLE(keys)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    zend_long removed = 0;
    iterate(keys, [&](const zval* /*position*/, const zval* key) {
      if (write(ZEND_THIS, {key_from(key)}).before)
        ++removed;
    });
    RETVAL_LONG(removed);
  });
}

ZEND_METHOD(OxPHP_Shared_Map, getMany) {
  zval* keys = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_ITERABLE(keys)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { return_map_cursor(return_value, ZEND_THIS, keys); });
}

ZEND_METHOD(OxPHP_Shared_Map, forEach) {
  zend_fcall_info call{};
  zend_fcall_info_cache callback{};
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_FUNC(call, callback)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { for_each(ZEND_THIS, {call, callback}); });
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Map, clear) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(ask<std::size_t>(map_of(ZEND_THIS), map::clear{})); });
}

ZEND_METHOD(OxPHP_Shared_Map, count) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(ask<std::size_t>(map_of(ZEND_THIS), map::count{})); });
}

ZEND_METHOD(OxPHP_Shared_Map, maxEntries) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    if (const auto most = map_of(ZEND_THIS).max_entries())
      RETVAL_LONG(*most);
  });
}

} // namespace troupe::php
