/// The PHP object that stands for a Shared entry, whatever its type. It cannot be cloned, and two
/// are `==` when they stand for the same entry.
/// Thread: a PHP thread.
/// Lifetime: it keeps one entry from its construction to its end, so `$this` keeps the entry
/// through any wait.
#pragma once

#include "actors/shared/entry.hpp"
#include "php_bridge/engine/zend.hpp"

#include <memory>

namespace troupe::php {

/// Makes `type` the class of handles on such entries. Call it while the engine starts.
void declare_handle_class(zend_class_entry* type, shared::entry_type entries);

/// For a constructor, inside `native`.
void bind_handle(zval* self, std::shared_ptr<shared::entry> target);

/// For a method, inside `native`.
[[nodiscard]] shared::entry& entry_of(zval* self);

/// Null for any object but a constructed handle.
[[nodiscard]] const std::shared_ptr<shared::entry>* find_entry(zend_object* object) noexcept;

/// An engine call: it may bail out. The caller owns the result.
[[nodiscard]] zend_object* new_handle(const std::shared_ptr<shared::entry>& target);

} // namespace troupe::php
