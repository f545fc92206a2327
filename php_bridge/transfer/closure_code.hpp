/// Packs a closure for another thread, and makes it again there.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "actors/code/packed_closure.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/transfer/code_tags.hpp"

namespace troupe::php {

enum class statics : bool { copied, reset };

/// Throws `closure_refusal`.
packed_closure pack_closure(zend_object* closure, statics treatment);

/// Throws `code_clash`. The thread must have imported the dispatcher's manifest.
owned unpack_closure(const packed_closure& packed);

/// May autoload. Null for an empty reference; throws `code_clash` if the class is missing.
zend_class_entry* find_class(const class_reference& wanted);

/// Call it between engine requests.
void forget_closure_code() noexcept;

} // namespace troupe::php
