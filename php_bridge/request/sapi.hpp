/// The callbacks through which the engine reads a request and writes a response.
/// Thread: the main one describes them, and the engine calls them on each PHP thread.
#pragma once

#include "php_bridge/engine/purpose.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

sapi_module_struct describe_sapi(purpose use);

} // namespace troupe::php
