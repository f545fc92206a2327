#include "php_bridge/engine/slots.hpp"

#include "php_bridge/engine/zend.hpp"

#include <zend_extensions.h>

#include <stdexcept>

namespace troupe::php {

const reserved_slots& own_slots() {
  static const reserved_slots taken{zend_get_resource_handle("troupe"),
                                    zend_get_resource_handle("troupe")};
  if (taken.second < 0)
    throw std::runtime_error{"PHP's extensions have taken every op_array slot; load fewer"};
  return taken;
}

} // namespace troupe::php
