/// Where PHP code is, as text. It only reads, so a message's handler may call it.
#pragma once

#include "actors/workers/activity.hpp"
#include "php_bridge/engine/zend.hpp"

#include <string>

namespace troupe::php {

/// The innermost calls first, with no arguments, since those may be secrets.
std::string describe_frames(const zend_execute_data* frame);

/// `Class::method`, or a function's name, or a file's path.
[[nodiscard]] std::string name_of(const zend_function& function);

/// Of a deeper one, it keeps both ends.
[[nodiscard]] call_stack stack_from(const zend_execute_data* frame, std::size_t most_frames);

} // namespace troupe::php
