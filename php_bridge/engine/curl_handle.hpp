/// libcurl's handle inside a `CurlHandle`, which ext/curl does not export.
#pragma once

#include "php_bridge/engine/zend.hpp"

#include <curl/curl.h>

namespace troupe::php {

/// ext/curl's own record starts with it.
inline CURL* easy_in(zend_object* handle) noexcept {
  return *reinterpret_cast<CURL**>(reinterpret_cast<char*>(handle) - handle->handlers->offset);
}

} // namespace troupe::php
