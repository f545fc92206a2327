/// What `Map` and its `KeyCursor` need of each other.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "actors/shared/map.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

/// Raises unless `given` is an int or a string. The result points into it.
[[nodiscard]] shared::map::key_view view_key(const zval* given);

[[nodiscard]] shared::map::content read_map(zval* handle, shared::map::key_view which);

void register_map_cursor();
void return_map_cursor(zval* return_value, zval* handle, zval* keys);

} // namespace troupe::php
