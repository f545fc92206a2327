/// PHP's headers, and the few conversions that every file of the bridge needs.
#pragma once

// Some of them forget to say that they are C.
#include <zend.h>
extern "C" {
#include <zend_virtual_cwd.h>
}

#include <php.h>

#include <SAPI.h>
#include <zend_exceptions.h>

#include <string_view>

ZEND_TSRMLS_CACHE_EXTERN()

namespace troupe::php {

inline std::string_view view(const zend_string* text) noexcept {
  return text ? std::string_view{ZSTR_VAL(text), ZSTR_LEN(text)} : std::string_view{};
}

/// The caller owns the result.
inline zend_string* new_string(std::string_view text) {
  return zend_string_init(text.data(), text.size(), false);
}

} // namespace troupe::php
