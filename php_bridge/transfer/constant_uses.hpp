/// Which global constants any code in the process reads. Frameworks define some anew in each
/// request, such as the time of its start, and those that nobody reads need not cost a thread.
/// Thread: any PHP thread.
#pragma once

#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

void note_constant_uses(zend_ast* script);

/// Whether compiled code names it, alone or in `constant()` or `defined()`, in any namespace.
bool is_constant_used(std::string_view name);

} // namespace troupe::php
