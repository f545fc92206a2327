#include "php_bridge/api/shared/map.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/object_with.hpp"
#include "php_bridge/transfer/values.hpp"

#include <zend_interfaces.h>

namespace troupe::php {

#include <map_cursor_arginfo.h>

namespace {

struct cursor {
  owned handle;
  /// A list.
  owned keys;
  zend_ulong position = 0;
  /// Empty until the key at `position` has been read.
  owned item;

  /// Skips absent keys. Null at the end.
  const zval* settle() {
    if (Z_ISUNDEF_P(keys.get()))
      return nullptr;
    for (; const auto* key = zend_hash_index_find(Z_ARR_P(keys.get()), position); ++position) {
      if (!Z_ISUNDEF_P(item.get()))
        return key;
      if (const auto held = read_map(handle.get(), view_key(key))) {
        item = decode(*held);
        return key;
      }
    }
    return nullptr;
  }

  void move_to(zend_ulong next) noexcept {
    position = next;
    item = {};
  }
};

zend_class_entry* cursor_class = nullptr;

cursor& cursor_of(zval* self) noexcept {
  return object_with<cursor>::of(Z_OBJ_P(self));
}

} // namespace

void register_map_cursor() {
  cursor_class = register_class_OxPHP_Shared_Map_KeyCursor(zend_ce_iterator);
  object_with<cursor>::attach_to(cursor_class);
}

void return_map_cursor(zval* return_value, zval* handle, zval* keys) {
  auto list = owned::array();
  iterate(keys, [&](const zval* /*position*/, const zval* key) {
    std::ignore = view_key(key);
    list.append(owned{*key});
  });
  guarded([&] { RETVAL_OBJ(object_with<cursor>::create(cursor_class)); });
  cursor_of(return_value).handle = owned{*handle};
  cursor_of(return_value).keys = std::move(list);
}

ZEND_METHOD(OxPHP_Shared_Map_KeyCursor, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Map_KeyCursor, current) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    if (auto& self = cursor_of(ZEND_THIS); self.settle())
      RETVAL_COPY(self.item.get());
  });
}

ZEND_METHOD(OxPHP_Shared_Map_KeyCursor, key) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    if (const auto* key = cursor_of(ZEND_THIS).settle())
      RETVAL_COPY(key);
  });
}

ZEND_METHOD(OxPHP_Shared_Map_KeyCursor, next) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    if (auto& self = cursor_of(ZEND_THIS); self.settle())
      self.move_to(self.position + 1);
  });
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Map_KeyCursor, rewind) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { cursor_of(ZEND_THIS).move_to(0); });
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Map_KeyCursor, valid) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_BOOL(cursor_of(ZEND_THIS).settle() != nullptr); });
}

} // namespace troupe::php
