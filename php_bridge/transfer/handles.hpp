/// The PHP objects that cross threads by reference: each is a handle on a Shared entry. The Shared
/// API gives them their classes.
/// Thread: a PHP thread. The two variables are set while the engine starts.
#pragma once

#include "actors/shared/entry.hpp"
#include "php_bridge/engine/object_with.hpp"

#include <map>
#include <memory>

namespace troupe::php {

using handle_object = object_with<std::shared_ptr<shared::entry>>;

inline std::map<shared::entry_type, zend_class_entry*> handle_classes;

/// What a value that cannot be decoded throws.
inline zend_class_entry* decoding_exception = nullptr;

/// Null for any object but a constructed handle.
[[nodiscard]] inline const std::shared_ptr<shared::entry>*
find_entry(zend_object* object) noexcept {
  return handle_object::is(object) && handle_object::of(object) ? &handle_object::of(object)
                                                                : nullptr;
}

/// An engine call: it may bail out. The caller owns the result.
[[nodiscard]] inline zend_object* new_handle(const std::shared_ptr<shared::entry>& target) {
  auto* const object = handle_object::create(handle_classes.find(target->type())->second);
  handle_object::of(object) = target;
  return object;
}

} // namespace troupe::php
