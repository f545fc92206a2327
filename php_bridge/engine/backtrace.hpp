/// Where PHP code is, as text. It only reads, so a message's handler may call it.
#pragma once

#include "php_bridge/engine/zend.hpp"

#include <string>

namespace troupe::php {

/// The innermost calls first, with no arguments, since those may be secrets.
std::string describe_frames(const zend_execute_data* frame);

} // namespace troupe::php
