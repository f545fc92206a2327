/// The cycle collector calls a destructor in whichever context happens to run it. For an object
/// that is claimed here, it does so only in the context that has claimed it, as long as that lives.
/// Thread: a PHP thread.
#pragma once

#include "php_bridge/engine/zend.hpp"

namespace troupe::php::own_garbage {

/// Call it while the module starts.
void install();

/// For the running context, which must be a fiber. It does not keep the object alive.
void claim(zend_object& object);

/// Makes `list` an array of the running context's objects that are not yet destructed.
void list_claimed(zval* list);

} // namespace troupe::php::own_garbage
