/// A dispatcher's global constants on an async thread. Two values for one name are a clash, unless
/// no code reads it: then the thread goes without, so that no task sees another request's value.
/// Thread: one async thread, inside `native`.
#pragma once

#include "php_bridge/transfer/manifest.hpp"

namespace troupe::php {

/// Throws `code_clash`.
void check_constant(const constant_entry& wanted);

void import_constant(const constant_entry& wanted);

/// True once code has been compiled that reads a constant which this thread goes without.
bool lacks_a_used_constant();

} // namespace troupe::php
