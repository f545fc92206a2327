/// The PHP extension that holds Troupe's API. It registers each feature when the engine starts, and
/// tells them when an engine request begins and ends.
#pragma once

#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

extern zend_module_entry troupe_module;

} // namespace troupe::php
