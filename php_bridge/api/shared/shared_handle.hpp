/// The PHP object that stands for a Shared entry, whatever its type. It cannot be cloned, and two
/// are `==` when they stand for the same entry.
/// Thread: a PHP thread.
/// Lifetime: it keeps one entry from its construction to its end, so `$this` keeps the entry
/// through any wait.
#pragma once

#include "php_bridge/transfer/handles.hpp"

#include <memory>

namespace troupe::php {

/// Makes `type` the class of handles on such entries. Call it while the engine starts.
void declare_handle_class(zend_class_entry* type, shared::entry_type entries);

/// For a constructor, inside `native`.
void bind_handle(zval* self, std::shared_ptr<shared::entry> target);

/// For a method, inside `native`.
[[nodiscard]] shared::entry& entry_of(zval* self);

} // namespace troupe::php
