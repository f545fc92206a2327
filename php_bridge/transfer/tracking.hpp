/// The engine's hooks through which a thread learns what code it has. `calls.hpp` declares the
/// functions that install them.
/// Thread: a PHP thread.
#pragma once

#include "php_bridge/engine/tables.hpp"

namespace troupe::php {

/// PHP's compiler or OPcache, and the notes that every thread takes. It may bail out.
zend_op_array* compile_and_note(zend_file_handle* file, int type);

/// Whether the script that was just compiled has a function, a closure or a class.
bool has_declarations(const zend_op_array& script, table_sizes before) noexcept;

} // namespace troupe::php
